// The strip of notices. It is at the foot of the page, where its coming and going moves nothing that is being read.

import { button, byId, element, update } from "./dom.js";
import { storedForTab } from "./storage.js";

/** @typedef {{ words: (Node | string)[], tone?: string, offer?: HTMLElement, isLasting?: boolean }} Notice */

const dismissed = storedForTab("dismissed", /** @type {Record<string, string[] | undefined>} */ ({}));

/** @param {Notice} notice */
const identityOf = ({ words, offer }) =>
  [...words.map((word) => (typeof word === "string" ? word : word.textContent)), offer?.dataset.action].join("");

/**
 * Replaces the notices on one topic. One that was dismissed stays away until it has once been over.
 * @param {"failure" | "troubles" | "mid-turn" | "news" | "way-back"} topic
 * @param {Notice[]} notices
 */
export function notify(topic, notices) {
  const hidden = () => dismissed.get()[topic] ?? [];
  /** @param {string[]} identities */
  const hide = (identities) => dismissed.set({ ...dismissed.get(), [topic]: identities });
  hide(notices.map(identityOf).filter((identity) => hidden().includes(identity)));

  /** @param {Notice} notice */
  const draw = (notice) => {
    const { words, tone = "", offer, isLasting } = notice;
    const row = element("div", "notice", element("p", tone, ...words), ...(offer ? [offer] : []));
    const dismiss = () => {
      hide([...hidden(), identityOf(notice)]);
      const others = [...byId(topic).children].filter((other) => other !== row);
      update(byId(topic), others);
    };
    const look = { label: "Dismiss", icon: "×", name: identityOf(notice), className: "quiet" };
    if (!isLasting) row.append(button(look, dismiss));
    return row;
  };
  update(byId(topic), notices.filter((notice) => !hidden().includes(identityOf(notice))).map(draw));
}
