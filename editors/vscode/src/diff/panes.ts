// What goes into the two panes for one change: its text or, where that would show nothing, words.

import type * as vscode from "vscode";

import { STATUSES, remarksOn } from "../labels";
import type { Project } from "../projects/project";
import { type Change, type Span, endsInWorkspace } from "../shapes";
import { type Side, pictureUri, sideUri } from "./sides";

/** Those that VS Code shows side by side, though only in a diff of their own. */
const PICTURE = /\.(png|jpe?g|gif|webp|bmp|ico|avif)$/i;

/** One is missing where the file was added or deleted. */
export type Pair = [before: vscode.Uri | undefined, after: vscode.Uri | undefined];

export class Panes {
  constructor(
    private readonly project: Project,
    private readonly span: Span,
    private readonly change: Change,
  ) {}

  /** Whether two panes of text show a difference. */
  get hasText(): boolean {
    const { kind, status, binary, sameText } = this.change;
    // A link may have replaced a file. One in the workspace would open as what it leads to.
    const isTextual = kind === "link" ? status === "M" && !endsInWorkspace(this.span) : kind === "file";
    return isTextual && !binary && !sameText;
  }

  get isPicture(): boolean {
    const { kind, binary = false, path, before, after } = this.change;
    return kind === "file" && binary && PICTURE.test(path) && before !== after;
  }

  /** What there is to say besides the text. A rename shows in the names. */
  get remarks(): string[] {
    return remarksOn(this.change).filter((remark) => !remark.startsWith("Renamed from"));
  }

  contents(): Pair {
    const { status, before, after, path } = this.change;
    const old = status === "A" || !before ? undefined : this.uri("before", { blob: before });
    if (status === "D") return [old, undefined];
    if (endsInWorkspace(this.span)) return [old, this.project.fileUri(path)];
    return [old, after ? this.uri("after", { blob: after }) : undefined];
  }

  /** `ending` keeps an editor that goes by the file's type from claiming them. */
  words(ending = ""): Pair {
    const { status, kind } = this.change;
    const remarks = remarksOn(this.change);
    const words = (remarks.length > 0 ? remarks : [`${STATUSES[status]}: a ${kind}.`]).join("\n");
    if (status === "D") return [this.uri("before", { words }, ending), undefined];
    return [status === "A" ? undefined : this.empty("before", ending), this.uri("after", { words }, ending)];
  }

  empty(side: Side["side"], ending = ""): vscode.Uri {
    return this.uri(side, {}, ending);
  }

  private uri(side: Side["side"], content: Pick<Side, "blob" | "words">, ending = ""): vscode.Uri {
    const { project, span } = this;
    const { path, oldPath } = this.change;
    const name = side === "before" ? (oldPath ?? path) : path;
    const address = { root: project.root, span, path, oldPath, side, ...content };
    return content.blob && this.isPicture
      ? pictureUri(address, name)
      : sideUri(address, project.fileUri(name + ending));
  }
}
