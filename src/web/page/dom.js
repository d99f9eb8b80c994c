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
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {import("./api.js").Line} line */
export const paint = (line) => line.map(([tone, text]) => element("span", tone, text));

/** A list of rows of one height, of which only those near the screen exist. */
export class LongList {
  total = 0;
  /** The place of the chosen row, or -1. */
  chosen = -1;
  #sheet = element("div", "sheet");

  /**
   * @param {HTMLElement} view
   * @param {number} rowHeight
   * @param {{ fill: () => void, choose: (place: number) => void }} owner `fill` should call `show`.
   */
  constructor(view, rowHeight, { fill, choose }) {
    this.view = view;
    this.rowHeight = rowHeight;
    this.choose = choose;
    view.append(this.#sheet);
    view.addEventListener("scroll", fill);
    new ResizeObserver(fill).observe(view);
    view.addEventListener("keydown", (event) => {
      const page = Math.floor(view.clientHeight / rowHeight);
      /** @type {Record<string, number | undefined>} */
      const moves = {
        ArrowUp: -1,
        k: -1,
        ArrowDown: 1,
        j: 1,
        PageUp: -page,
        PageDown: page,
        Home: -Infinity,
        End: Infinity,
      };
      const move = moves[event.key];
      if (move === undefined || this.total === 0 || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.chosen = Math.max(0, Math.min(this.total - 1, this.chosen + move));
      this.reveal();
      choose(this.chosen);
    });
  }

  /** The rows worth having. */
  get window() {
    const margin = 10;
    const start = Math.max(0, Math.floor(this.view.scrollTop / this.rowHeight) - margin);
    return { start, most: Math.ceil(this.view.clientHeight / this.rowHeight) + 2 * margin };
  }

  /** @param {number} total */
  resize(total) {
    this.total = total;
    this.#sheet.style.height = `${total * this.rowHeight}px`;
  }

  reveal() {
    const top = this.chosen * this.rowHeight;
    this.view.scrollTop = Math.min(top, Math.max(this.view.scrollTop, top + this.rowHeight - this.view.clientHeight));
  }

  /**
   * @param {number} start
   * @param {HTMLElement[]} rows
   */
  show(start, rows) {
    this.view.removeAttribute("aria-activedescendant");
    rows.forEach((row, offset) => {
      const place = start + offset;
      Object.assign(row, { id: `${this.view.id}-${place}`, role: "option", ariaSelected: `${place === this.chosen}` });
      Object.assign(row.style, { top: `${place * this.rowHeight}px`, height: `${this.rowHeight}px` });
      row.addEventListener("click", () => this.choose((this.chosen = place)));
      if (place === this.chosen) this.view.setAttribute("aria-activedescendant", row.id);
    });
    if (this.#sheet.contains(document.activeElement)) this.view.focus();
    this.#sheet.replaceChildren(...rows);
  }
}
