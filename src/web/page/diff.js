// The pane that holds one file's lines. It draws those near the screen, and keeps the reader's place.

import { element, rememberFocus, update } from "./dom.js";
import { arrange, drawLine, hasSought, linesIn, textOf } from "./lines.js";

/** @import { PatchLine } from "./api.js" */
/** @import { DiffRow } from "./lines.js" */
/** @typedef {{ lines: PatchLine[], hasBothSides: boolean, hunkButtons: (hunk: string) => HTMLElement[] }} Content */

const ROWS_PER_BLOCK = 100;
const LINE_HEIGHT = 20;
const LEAST_SIDE_BY_SIDE_WIDTH = 700;
/** How many lines tell the reader's place from others that start alike. */
const LANDMARK_LINES = 8;

/**
 * Where the line at `place` in `before` is in `after`, or else the nearest to that.
 * @param {PatchLine[]} before
 * @param {number} place
 * @param {PatchLine[]} after
 */
function findAgain(before, place, after) {
  if (before === after) return place;
  const [landmark, texts] = [before.slice(place, place + LANDMARK_LINES).map(textOf), after.map(textOf)];
  const { numbers } = before[place];
  let best = { at: 0, score: -Infinity };
  after.forEach((line, at) => {
    const sameTexts = landmark.filter((text, offset) => text === texts[at + offset]).length;
    const hasSameNumber = numbers.some((number, side) => number !== null && number === line.numbers[side]);
    const score = sameTexts + (hasSameNumber ? 0.5 : 0) - Math.abs(at - place) / (4 * (before.length + after.length));
    if (score > best.score) best = { at, score };
  });
  return best.at;
}

export class DiffView {
  #box;
  /** @type {Content | undefined} */
  #content;
  /** @type {DiffRow[]} */
  #rows = [];
  #isSideBySide = false;
  #sought = "";
  /** The first row in sight and how far it is scrolled off, noted before a change of width can move it. */
  #place = { row: 0, offset: 0 };
  #nearScreen;

  /** @param {HTMLElement} box */
  constructor(box) {
    this.#box = box;
    this.#nearScreen = new IntersectionObserver(
      (sightings) => sightings.forEach(({ isIntersecting, target }) => isIntersecting && this.#fill(target)),
      { root: box, rootMargin: "100% 0px" },
    );
    box.addEventListener("scroll", () => this.#fitsLayout() && this.#notePlace());
    box.addEventListener("keydown", (event) => this.#scrollByKey(event));
    // A selection stays on the side where it began.
    box.addEventListener("pointerdown", ({ target }) => {
      box.dataset.selecting = /** @type {Element} */ (target).closest(".side-0") ? "old" : "new";
    });
    new ResizeObserver(() => this.#content && !this.#fitsLayout() && this.show(this.#content, true)).observe(box);
  }

  /**
   * @param {Content} content
   * @param {boolean} keepsPlace
   */
  show(content, keepsPlace) {
    if (this.#fitsLayout()) this.#notePlace();
    const [before, { row, offset }, restoreFocus] = [this.#content?.lines, this.#place, rememberFocus()];
    const topLine = keepsPlace && this.#box.scrollTop > 0 ? this.#rows[row]?.line : undefined;
    this.#content = content;
    this.#isSideBySide = this.#wantsSideBySide();
    this.#rows = arrange(content.lines, this.#isSideBySide);
    this.#layOut(content.lines);
    if (before && topLine) {
      const line = content.lines[findAgain(before, before.indexOf(topLine), content.lines)];
      const found = this.#rows.findIndex((other) => linesIn(other).includes(line));
      this.#scrollTo(found, offset);
    } else this.#scrollTo(0, 0);
    restoreFocus();
  }

  /** @param {HTMLElement} explanation */
  showInstead(explanation) {
    [this.#content, this.#rows] = [undefined, []];
    this.#nearScreen.disconnect();
    update(this.#box, [explanation]);
  }

  /**
   * Marks the changed lines that have `text`, from now on, and brings the first into sight.
   * @param {string} text
   */
  seek(text) {
    const isAnother = text !== this.#sought;
    this.#sought = text;
    if (isAnother && this.#content) this.show(this.#content, true);
    const found = this.#rows.findIndex((row) => hasSought(row, text));
    if (found >= 0) this.#scrollTo(found, -this.#box.clientHeight / 3);
  }

  /**
   * Moves the focus to the next or the previous run of changed lines.
   * @param {1 | -1} direction
   */
  jump(direction) {
    this.#notePlace();
    const focused = document.activeElement?.closest(".line");
    const [sight, edge] = [this.#box.getBoundingClientRect(), focused?.getBoundingClientRect()];
    const isInSight = focused && edge && edge.bottom > sight.top && edge.top < sight.bottom;
    const from = isInSight ? this.#placeOf(focused) + direction : this.#place.row + Math.min(0, direction);
    for (let at = from; at in this.#rows; at += direction) {
      if (!this.#rows[at].startsChange) continue;
      this.#scrollTo(at, -this.#box.clientHeight / 3);
      const row = this.#drawn(at);
      return (row.querySelector("button") ?? Object.assign(row, { tabIndex: -1 })).focus();
    }
  }

  /** @param {KeyboardEvent} event */
  #scrollByKey(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "j" || key === "k") this.#box.scrollBy(0, (key === "j" ? 2 : -2) * LINE_HEIGHT);
    else if (key === "Home" || key === "g") this.#scrollTo(0, 0);
    // The browser's own End would stop short, since wrapped lines make the last blocks taller than was thought.
    else if (key === "End" || key === "G") this.#scrollTo(this.#rows.length - 1, this.#box.scrollHeight);
    else return;
    event.preventDefault();
  }

  #wantsSideBySide() {
    return Boolean(this.#content?.hasBothSides) && this.#box.offsetWidth >= LEAST_SIDE_BY_SIDE_WIDTH;
  }

  #fitsLayout() {
    return this.#isSideBySide === this.#wantsSideBySide();
  }

  /**
   * Puts in empty blocks of about the right height.
   * @param {PatchLine[]} lines
   */
  #layOut(lines) {
    const highest = lines.reduce((most, { numbers }) => Math.max(most, numbers[0] ?? 0, numbers[1] ?? 0), 0);
    this.#box.style.setProperty("--digits", `${`${highest}`.length}`);
    this.#box.classList.toggle("side-by-side", this.#isSideBySide);
    this.#box.classList.toggle(
      "has-hunks",
      lines.some(({ hunk }) => hunk),
    );
    this.#nearScreen.disconnect();
    this.#box.replaceChildren();
    for (let start = 0; start < this.#rows.length; start += ROWS_PER_BLOCK) {
      const block = element("div", "");
      block.dataset.start = `${start}`;
      block.style.height = `${Math.min(ROWS_PER_BLOCK, this.#rows.length - start) * LINE_HEIGHT}px`;
      this.#nearScreen.observe(this.#box.appendChild(block));
    }
  }

  /** @param {Element | null} block */
  #fill(block) {
    if (!(block instanceof HTMLElement) || !block.isConnected || block.hasChildNodes() || !this.#content) return;
    const [start, { hunkButtons }] = [Number(block.dataset.start), this.#content];
    block.append(
      ...this.#rows.slice(start, start + ROWS_PER_BLOCK).map((row) => drawLine(row, hunkButtons, this.#sought)),
    );
    block.style.height = "";
  }

  /** @param {number} place */
  #drawn(place) {
    const block = this.#box.children[Math.floor(place / ROWS_PER_BLOCK)];
    for (const near of [block.previousElementSibling, block, block.nextElementSibling]) this.#fill(near);
    return /** @type {HTMLElement} */ (block.children[place % ROWS_PER_BLOCK]);
  }

  /** @param {Element} row */
  #placeOf(row) {
    const block = /** @type {HTMLElement} */ (row.parentElement);
    return Number(block.dataset.start) + [...block.children].indexOf(row);
  }

  /**
   * @param {number} place
   * @param {number} offset
   */
  #scrollTo(place, offset) {
    this.#box.scrollTop = place in this.#rows ? this.#drawn(place).offsetTop + offset : 0;
    this.#notePlace();
  }

  #notePlace() {
    if (this.#rows.length === 0) return;
    const { scrollTop } = this.#box;
    /** @param {Element} parent */
    const firstInSight = (parent) =>
      /** @type {HTMLElement[]} */ ([...parent.children]).find(
        (part) => part.offsetTop + part.offsetHeight > scrollTop,
      );
    const block = firstInSight(this.#box);
    this.#fill(block ?? null);
    const row = block && firstInSight(block);
    if (row) this.#place = { row: this.#placeOf(row), offset: scrollTop - row.offsetTop };
  }
}
