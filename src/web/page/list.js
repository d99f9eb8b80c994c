// A list of rows of one height, of which only those near the screen exist.

import { element, update } from "./dom.js";

const MARGIN_ROWS = 10;

export class LongList {
  total = 0;
  /** The place of the chosen row, or -1. */
  chosen = -1;
  #sheet = element("div", "sheet");
  #choose;

  /**
   * @param {HTMLElement} box
   * @param {number} rowHeight
   * @param {{ fill: () => void, choose: (place: number, gesture: "keys" | "") => void }} owner `fill` calls `show`.
   */
  constructor(box, rowHeight, { fill, choose }) {
    this.box = box;
    this.rowHeight = rowHeight;
    this.#choose = choose;
    box.append(this.#sheet);
    box.addEventListener("scroll", fill);
    new ResizeObserver(fill).observe(box);
    box.addEventListener("keydown", (event) => {
      const page = Math.max(1, Math.floor(box.clientHeight / rowHeight));
      /** @type {Record<string, number | undefined>} */
      const moves = {
        ArrowUp: -1,
        k: -1,
        ArrowDown: 1,
        j: 1,
        PageUp: -page,
        PageDown: page,
        Home: -Infinity,
        g: -Infinity,
        End: Infinity,
        G: Infinity,
      };
      const distance = moves[event.key];
      if (distance === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      box.focus();
      this.move(distance);
    });
  }

  /** The place of the first row in sight. */
  get top() {
    return Math.floor(this.box.scrollTop / this.rowHeight);
  }

  /**
   * The rows worth having while the one at `top` is the first in sight.
   * @param {number} top
   */
  window(top = this.top) {
    const most = Math.ceil(this.box.clientHeight / this.rowHeight) + 2 * MARGIN_ROWS;
    return { start: Math.max(0, top - MARGIN_ROWS), most };
  }

  /** @param {number} distance */
  move(distance) {
    if (this.total > 0) this.#choose(Math.max(0, Math.min(this.total - 1, this.chosen + distance)), "keys");
  }

  /**
   * @param {number} total
   * @param {number} shift How many rows have come in above those in sight, which stay where they are.
   */
  resize(total, shift = 0) {
    const scrollTop = this.box.scrollTop + shift * this.rowHeight;
    this.total = total;
    this.#sheet.style.height = `${total * this.rowHeight}px`;
    if (shift !== 0) this.box.scrollTop = scrollTop;
  }

  reveal() {
    const top = this.chosen * this.rowHeight;
    this.box.scrollTop = Math.min(top, Math.max(this.box.scrollTop, top + this.rowHeight - this.box.clientHeight));
  }

  /**
   * @param {number} start
   * @param {HTMLElement[]} rows
   */
  show(start, rows) {
    this.box.removeAttribute("aria-activedescendant");
    rows.forEach((row, offset) => {
      const place = start + offset;
      const isChosen = place === this.chosen;
      Object.assign(row, { id: `${this.box.id}-${place}`, role: "option", ariaSelected: `${isChosen}` });
      Object.assign(row.style, { top: `${place * this.rowHeight}px`, height: `${this.rowHeight}px` });
      row.addEventListener("click", () => this.#choose(place, ""));
      // Tab must get past a list of any length.
      for (const button of row.querySelectorAll("button")) button.tabIndex = isChosen ? 0 : -1;
      if (isChosen) this.box.setAttribute("aria-activedescendant", row.id);
    });
    update(this.#sheet, rows);
  }
}
