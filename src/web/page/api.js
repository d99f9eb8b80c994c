// The server's calls, and the shapes of its answers (see api.rs).

/**
 * @typedef {[tone: string, text: string][]} Line
 * @typedef {{ lines: Line[], questions: Line[] }} Dialog
 * @typedef {{ all: boolean, search: string, open: string[] }} Scope
 * @typedef {{ from: string | null, to: string }} Pair No `from` means whatever came before `to`.
 * @typedef {{ tip: string, project: string, heading: string, current: string | null, midTurn: string[] }} State
 * @typedef {{ lane: number, above: boolean[], below: boolean[], joining: number[] }} Graph
 * @typedef {{ status: string, path: string, label: string }} Entry
 * @typedef {{ role: string, text: string, numbers: [number | null, number | null] }} PatchLine
 *
 * @typedef {object} Anchor
 * @property {string} id
 * @property {string | null} parent
 * @property {string} title
 * @property {string} speedster
 * @property {string | null} prompt
 * @property {{ kind: string, text: string }[]} notes
 * @property {number} timeline
 * @property {boolean} flashpoint
 * @property {boolean} current
 * @property {boolean} onCurrentPath
 *
 * @typedef {object} Row
 * @property {"workspace" | "anchor" | "step" | "fork"} kind
 * @property {string} title
 * @property {Anchor | null} anchor
 * @property {string} age
 * @property {string} time
 * @property {number} steps
 * @property {Line | null} git
 * @property {Graph} graph
 * @property {Line} counts
 *
 * @typedef {object} Calls
 * @property {[object, State]} state
 * @property {[{ scope: Scope, start: number, most: number }, { total: number, rows: Row[] }]} rows
 * @property {[{ scope: Scope, id: string }, { exists: boolean, place: number | null }]} place
 * @property {[{ pair: Pair }, Entry[]]} files
 * @property {[{ pair: Pair, path: string }, PatchLine[]]} patch
 * @property {[{ title: string }, Dialog]} anchor
 * @property {[{ id: string }, Dialog & { ticket: number }]} preview
 * @property {[{ ticket: number }, Dialog & { ticket: number }]} confirm
 */

export const WORKSPACE = "workspace";

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} fields
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, fields) {
  const response = await fetch("api", { method: "POST", body: JSON.stringify({ call: name, ...fields }) }).catch(() => {
    throw new Error("fp web has stopped. Run it again, and open the new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * Makes `work` run once at a time; calls that come meanwhile make it run once more.
 * @param {(isStale: () => boolean) => Promise<void>} work
 * @param {(error: Error) => void} fail
 */
export function latest(work, fail) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await work(() => isWanted).catch((error) => isWanted || fail(error));
    }
    isRunning = false;
  };
}
