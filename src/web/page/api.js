// The server's calls, and the shapes of its answers (see api.rs).

/**
 * @typedef {[tone: string, text: string][]} Line
 * @typedef {{ all: boolean, search: string, open: string[] }} Scope
 * @typedef {{ lane: number, above: boolean[], below: boolean[], joining: number[] }} Graph
 * @typedef {{ status: string, path: string, oldPath: string | null, label: string, kind: string, brought: boolean }} Entry
 * @typedef {{ title: string, files: Entry[], remarks: string[], version: string }} Changes
 * @typedef {{ text: string, class?: string | null, isChanged?: boolean, isStandIn?: boolean }} Span
 * @typedef {{ role: string, numbers: [number | null, number | null], spans: Span[], hunk: string | null }} PatchLine
 * @typedef {{ label: string, action: Action }} Offer
 * @typedef {{ lines: Line[], questions: Line[], verb: string, ticket: number, offers: Offer[] }} Dialog
 *
 * @typedef {object} Pair
 * @property {string | null} from Null means whatever came before `to`.
 * @property {string} to
 * @property {string | null} [session] Asks for this session's net work instead.
 *
 * @typedef {object} Action
 * @property {"timetravel" | "revert" | "apply"} action
 * @property {string} [id]
 * @property {string} [session]
 * @property {string[]} [paths]
 * @property {string[]} [hunks]
 *
 * @typedef {object} State
 * @property {string} tip
 * @property {string} project
 * @property {string} heading
 * @property {string | null} current
 * @property {{ id: string, title: string } | null} newest
 * @property {string[]} midTurn
 * @property {{ kind: string, message: string }[]} troubles
 *
 * @typedef {object} Patch
 * @property {number} added
 * @property {number} removed
 * @property {string[]} remarks
 * @property {PatchLine[]} lines
 * @property {boolean} isCut
 * @property {boolean} hasAllColours
 *
 * @typedef {object} Anchor
 * @property {string} id
 * @property {string | null} parent
 * @property {string} title
 * @property {string} speedster
 * @property {string | null} prompt
 * @property {{ kind: string, text: string }[]} notes
 * @property {{ tool: string, command?: string, paths?: string[] }[]} [tools]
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
 * @property {number} looseSteps Taken on top of it by turns that have no anchor.
 * @property {string | null} session Names its session, with the turns on its path.
 * @property {Line | null} git
 * @property {Graph} graph
 * @property {Line} counts
 * @property {{ in: "label" | "path" | "text", path: string | null, label: string } | null} found
 *
 * @typedef {object} Calls
 * @property {[object, State]} state
 * @property {[{ scope: Scope, start: number, most: number }, { total: number, isSearching: boolean, rows: Row[] }]} rows
 * @property {[{ scope: Scope, id: string }, { place: number | null, turn: string | null }]} place
 * @property {[{ id: string }, Row | null]} details
 * @property {[{ pair: Pair }, Changes]} files
 * @property {[{ pair: Pair, path: string, allColours: boolean }, Patch]} patch
 * @property {[{ title: string }, Dialog]} anchor
 * @property {[{ action: Action }, Dialog]} preview
 * @property {[{ ticket: number }, Dialog]} confirm
 */

export const WORKSPACE = "workspace";
/** The server keeps a search going for each. */
const TAB = `${Math.random()}`;

/** @param {Row} row */
export const idOf = (row) => row.anchor?.id ?? WORKSPACE;

/**
 * @template {keyof Calls} Name
 * @param {Name} name
 * @param {Calls[Name][0]} fields
 * @returns {Promise<Calls[Name][1]>}
 */
export async function call(name, fields) {
  const response = await fetch("api", {
    method: "POST",
    body: JSON.stringify({ call: name, tab: TAB, ...fields }),
  }).catch(() => {
    throw new Error("fp web has stopped. Run it again, and open the new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
