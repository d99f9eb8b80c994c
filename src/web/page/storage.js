// What outlasts a reload but does not belong in the address. A browser may forbid this; it then lasts as long as the page.

/**
 * @template Value
 * @param {"localStorage" | "sessionStorage"} store
 * @param {string} key
 * @param {Value} initial
 */
export function stored(store, key, initial) {
  let value = initial;
  /** @param {() => void} use */
  const ifAllowed = (use) => {
    try {
      use();
    } catch (error) {
      console.warn(error);
    }
  };
  ifAllowed(() => (value = JSON.parse(window[store].getItem(key) ?? "null") ?? initial));
  return {
    get: () => value,
    /** @param {Value} next */
    set(next) {
      value = next;
      ifAllowed(() => window[store].setItem(key, JSON.stringify(next)));
    },
  };
}

/**
 * For this tab and this run of the server, since another project may be served on the same port later.
 * @template Value
 * @param {string} key
 * @param {Value} initial
 */
export const storedForTab = (key, initial) => stored("sessionStorage", location.pathname + key, initial);
