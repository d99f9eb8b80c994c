// Building the page. Text only ever goes in as text nodes.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {import("./api.js").Line} line */
export const paint = (line) => line.map(([tone, text]) => element("span", tone, text));

/** @param {number} number */
export const digits = (number) => number.toLocaleString("en");

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${digits(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * @typedef {object} ButtonLook
 * @property {string} label
 * @property {string} [hint]
 * @property {string} [key] The key that presses it.
 * @property {string} [name] Tells it from the other buttons, so that it keeps the focus through a redraw.
 * @property {string} [icon] Shown in place of the label.
 * @property {string} [className]
 * @property {boolean} [isOn]
 */

/**
 * @param {ButtonLook} look
 * @param {() => void} press
 */
export function button({ label, hint, key, name = label, icon, className = "", isOn }, press) {
  const made = element("button", className, icon ?? label);
  made.dataset.name = name;
  if (icon) made.ariaLabel = label;
  if (key) made.ariaKeyShortcuts = key;
  if (hint || key || icon) made.title = (hint ?? label) + (key ? ` (${key})` : "");
  if (isOn !== undefined) made.ariaPressed = `${isOn}`;
  made.addEventListener("click", (event) => {
    event.stopPropagation();
    press();
  });
  return made;
}

/**
 * @param {Error} error
 * @param {() => void} retry
 */
export function failure(error, retry) {
  const message = Object.assign(element("p", "bad", error.message), { role: "alert" });
  return element("div", "empty", message, button({ label: "Try again" }, retry));
}

/**
 * Marks a part that still shows an earlier choice. Nothing in it may be acted on.
 * @param {HTMLElement} part
 * @param {boolean} isWaiting
 */
export function setWaiting(part, isWaiting) {
  part.ariaBusy = part.ariaDisabled = isWaiting ? "true" : null;
}

/** @param {Element} part */
export const isWaiting = (part) => part.closest("[aria-busy]") !== null;

/** Gives a function that puts the focus back: where it is now, on that button's successor, or on its pane. */
export function rememberFocus() {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const pane = /** @type {HTMLElement | null} */ (focused.closest(".pane")) ?? byId("rows");
  return () => {
    if (document.activeElement === focused) return;
    const successor = [...pane.querySelectorAll("button")].find((other) => other.dataset.name === focused.dataset.name);
    for (const candidate of [focused, successor, pane, byId("rows")]) {
      candidate?.focus({ preventScroll: true });
      if (document.activeElement === candidate) return;
    }
  };
}

/**
 * Replaces only the children that differ, so that a redraw spoils no click, selection or focus. A child that looks the
 * same keeps its old listeners: whatever they act on must be in its markup.
 * @param {HTMLElement} parent
 * @param {Element[]} children
 */
export function update(parent, children) {
  const restoreFocus = rememberFocus();
  const unused = new Set(parent.children);
  const wanted = children.map((child) => {
    const same = [...unused].find((old) => old.isEqualNode(child));
    return same && unused.delete(same) ? same : child;
  });
  for (const old of unused) old.remove();
  wanted.forEach(
    (child, at) => parent.children[at] === child || parent.insertBefore(child, parent.children[at] ?? null),
  );
  restoreFocus();
}
