// Files as they were at an anchor, as a read-only file system. Serving bytes leaves encodings,
// images and binary files to VS Code.

import * as vscode from "vscode";

import type { Fp } from "./fp";
import type { Project } from "./project";

export const SCHEME = "flashpoint";

/** A multi-file diff asks for all of its files at once. */
const PARALLEL_READS = 4;

interface Address {
  root: string;
  file: string;
  /** Left out for the empty side of an added or deleted file. */
  anchor?: string;
}

export function anchorFileUri(project: Project, anchor: string | undefined, file: string): vscode.Uri {
  const address: Address = { root: project.root, file, anchor };
  // With any other path than the workspace file's, a comparison of the two is shown as a rename.
  return vscode.Uri.from({ scheme: SCHEME, path: project.fileUri(file).path, query: JSON.stringify(address) });
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions("An anchor's files cannot be changed.");
}

export class AnchorFiles implements vscode.FileSystemProvider {
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;
  private readonly queues = Array<Promise<unknown>>(PARALLEL_READS).fill(Promise.resolve());

  constructor(private readonly fp: Fp) {}

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    const { root, file, anchor } = JSON.parse(uri.query) as Address;
    if (!anchor) return new Uint8Array();
    const turn = this.queues.shift() ?? Promise.resolve();
    const bytes = turn.then(() => this.fp.bytes(root, ["_show", "--", anchor, file]));
    this.queues.push(
      bytes.then(
        () => undefined,
        () => undefined,
      ),
    );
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
