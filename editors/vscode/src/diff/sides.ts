// The sides of diffs, as a read-only file system. Serving bytes leaves encodings and images to VS Code.

import { posix } from "node:path";
import * as vscode from "vscode";

import type { Fp } from "../fp";
import { type Span, WORKSPACE, spanFlags } from "../shapes";

/** A turn's own diff has a scheme to itself, by which the menus know that its hunks can be taken. */
const SCHEMES = { turn: "flashpoint-turn", other: "flashpoint" };

/** A multi-file diff asks for all of its files at once. */
const PARALLEL_READS = 4;

/** All that a tab needs in order to open again after a reload. */
export interface Side {
  root: string;
  span: Span;
  path: string;
  oldPath: string | null;
  side: "before" | "after";
  /** With neither of these it is the empty side of an added or a deleted file. */
  blob?: string;
  words?: string;
}

/** The anchor or step whose own changes a span is. */
export function turnOf(span: Span): string | undefined {
  return "to" in span && span.from === undefined && span.to !== WORKSPACE ? span.to : undefined;
}

/** `shownAs` names the language and the tab. With any other path than the other side's, a diff is shown as a rename. */
export function sideUri(side: Side, shownAs: vscode.Uri): vscode.Uri {
  const scheme = turnOf(side.span) ? SCHEMES.turn : SCHEMES.other;
  return vscode.Uri.from({ scheme, path: shownAs.path, query: JSON.stringify(side) });
}

/** VS Code's viewer refuses an address with a query, so a picture's side is the first folder of its path. */
export function pictureUri(side: Side, name: string): vscode.Uri {
  const folder = Buffer.from(JSON.stringify(side)).toString("base64url");
  return vscode.Uri.from({ scheme: SCHEMES.other, path: `/${folder}/${posix.basename(name)}` });
}

export function sideOf(uri: vscode.Uri | undefined): Side | undefined {
  if (!uri || !Object.values(SCHEMES).includes(uri.scheme)) return undefined;
  const inPath = Buffer.from(uri.path.split("/")[1] ?? "", "base64url").toString();
  const json = [uri.query, inPath].find((text) => text.startsWith('{"root":'));
  return json ? (JSON.parse(json) as Side) : undefined;
}

export function isDiffInFront(): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  if (input instanceof vscode.TabInputTextDiff) return sideOf(input.original) !== undefined;
  // A multi-file diff's tab does not tell its files.
  return vscode.window.visibleTextEditors.some(({ document }) => sideOf(document.uri));
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions("An anchor's files cannot be changed.");
}

class Sides implements vscode.FileSystemProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  private readonly queues = Array<Promise<unknown>>(PARALLEL_READS).fill(Promise.resolve());

  constructor(private readonly fp: Fp) {}

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { root, span, blob, words } = sideOf(uri) ?? {};
    if (!root || !span) throw vscode.FileSystemError.FileNotFound(uri);
    if (!blob) return Buffer.from(words ?? "");
    const turn = this.queues.shift() ?? Promise.resolve();
    const bytes = turn.then(() => this.fp.bytes(root, ["_blob", blob, ...spanFlags(span)]));
    this.queues.push(Promise.allSettled([bytes]).then(() => undefined));
    return bytes;
  }

  stat(): vscode.FileStat {
    return { type: vscode.FileType.File, ctime: 0, mtime: 0, size: 0 };
  }

  watch(): vscode.Disposable {
    return vscode.Disposable.from();
  }

  readDirectory(): [] {
    return [];
  }

  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;
}

export function serveSides(fp: Fp): vscode.Disposable {
  const sides = new Sides(fp);
  const options = { isReadonly: true, isCaseSensitive: true };
  return vscode.Disposable.from(
    ...Object.values(SCHEMES).map((scheme) => vscode.workspace.registerFileSystemProvider(scheme, sides, options)),
    // Words about a file are not in its language.
    vscode.workspace.onDidOpenTextDocument((document) => {
      if (sideOf(document.uri)?.words && document.languageId !== "plaintext") {
        void vscode.languages.setTextDocumentLanguage(document, "plaintext");
      }
    }),
    vscode.window.onDidChangeActiveTextEditor((editor) => {
      const isTurn = editor?.document.uri.scheme === SCHEMES.turn;
      void vscode.commands.executeCommand("setContext", "flashpoint.inTurnDiff", isTurn);
    }),
  );
}
