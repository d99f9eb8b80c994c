// Reading from the server without a flood of calls, and without showing an answer that came too late.

/** How long a read that is no longer wanted may hold up the next. */
const PATIENCE_MS = 250;

export class Loader {
  #work;
  #fail;
  #generation = 0;
  #isRunning = false;
  #isWanted = false;
  #timer = 0;
  #abandon = () => {};

  /**
   * @param {(isStale: () => boolean) => Promise<void>} work
   * @param {(error: Error) => void} fail
   */
  constructor(work, fail) {
    this.#work = work;
    this.#fail = fail;
  }

  /** Reads once more, after any read that is under way. */
  async refresh() {
    clearTimeout(this.#timer);
    this.#isWanted = true;
    if (this.#isRunning) return;
    this.#isRunning = true;
    while (this.#isWanted) {
      this.#isWanted = false;
      const generation = this.#generation;
      const isStale = () => generation !== this.#generation;
      await new Promise((resolve) => {
        this.#abandon = () => setTimeout(resolve, PATIENCE_MS);
        this.#work(isStale)
          .catch((error) => isStale() || this.#fail(error))
          .finally(() => resolve(undefined));
      });
    }
    this.#isRunning = false;
  }

  /**
   * A page that nobody sees waits until it is seen.
   * @param {number} delayMs
   */
  refreshIn(delayMs) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => (document.hidden ? this.refreshIn(PATIENCE_MS) : this.refresh()), delayMs);
  }

  /** Makes any read that is under way stale. */
  cancel() {
    clearTimeout(this.#timer);
    this.#generation++;
    this.#isWanted = false;
    this.#abandon();
  }

  restart() {
    this.cancel();
    this.refresh();
  }
}
