// The note at the end of the current line, of who wrote it, and its hover.

import * as vscode from "vscode";

import { speedsterName, storyOf, summaryOf } from "../labels";
import type { Workspace } from "../projects/workspace";
import { flowing, inert, joined, shorten, withoutMarkdown } from "../text";
import { Authors } from "./authors";

const SETTING = "lineAuthor";
const OPEN_DIFF = "flashpoint.openLineChange";

/** Saves, reloads and seals tend to come in bursts. */
const SETTLE_MS = 200;

/** The argument of the hover's link, which has to fit into an address. */
export interface LineLink {
  root: string;
  id: string;
  path: string;
}

function isOn(): boolean {
  return vscode.workspace.getConfiguration("flashpoint").get(SETTING, false);
}

export async function toggleLineAuthor(): Promise<void> {
  const settings = vscode.workspace.getConfiguration("flashpoint");
  const isLocal = settings.inspect(SETTING)?.workspaceValue !== undefined;
  await settings.update(SETTING, !isOn(), !isLocal);
}

export class Annotation implements vscode.HoverProvider, vscode.Disposable {
  private readonly style = vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor("editorCodeLens.foreground"), margin: "0 0 0 3em", fontStyle: "italic" },
  });
  private readonly subscriptions: vscode.Disposable;
  private known = new WeakMap<vscode.TextDocument, Authors | undefined>();
  /** Goes up when what is known goes out of date, so that a slow answer from before is dropped. */
  private generation = 0;
  private isAsking = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly workspace: Workspace) {
    const draw = () => {
      this.draw();
    };
    const forget = () => {
      this.forget();
    };
    this.subscriptions = vscode.Disposable.from(
      this.style,
      vscode.languages.registerHoverProvider({ scheme: "file" }, this),
      vscode.window.onDidChangeActiveTextEditor(draw),
      vscode.window.onDidChangeTextEditorSelection(draw),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (!this.known.has(document)) return;
        // One that changes and is not dirty has followed the disk, or has been saved.
        if (document.isDirty) this.draw();
        else this.forget();
      }),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration(`flashpoint.${SETTING}`)) this.forget();
      }),
      workspace.onDidChange(forget),
    );
  }

  private forget(): void {
    this.known = new WeakMap();
    this.generation++;
    this.draw();
  }

  private draw(): void {
    const active = vscode.window.activeTextEditor;
    const isWanted = isOn() && active?.document.uri.scheme === "file";
    for (const editor of vscode.window.visibleTextEditors) {
      editor.setDecorations(this.style, isWanted && editor === active ? this.notes(editor) : []);
    }
    if (isWanted && !this.known.has(active.document) && !this.isAsking) {
      this.isAsking = true;
      this.timer = setTimeout(() => void this.ask(active.document), SETTLE_MS);
    }
  }

  private async ask(document: vscode.TextDocument): Promise<void> {
    // Being in the map is what makes a change to it during the wait count.
    this.known.set(document, undefined);
    const { generation } = this;
    const file = await this.workspace.locate(document.uri);
    const authors = file?.project.history.current ? await Authors.of(file, document) : undefined;
    if (generation === this.generation) this.known.set(document, authors);
    this.isAsking = false;
    this.draw();
  }

  private notes({ document, selection }: vscode.TextEditor): vscode.DecorationOptions[] {
    const authors = this.known.get(document);
    if (!authors || selection.active.line >= document.lineCount) return [];
    const { range, lineNumber, isEmptyOrWhitespace } = document.lineAt(selection.active.line);
    const line = authors.at(lineNumber);
    let contentText: string;
    if (line?.id) contentText = joined(speedsterName(line.speedster ?? ""), inert(shorten(line.title ?? "", 60)));
    else if (line) contentText = "Not sealed yet";
    else if (isEmptyOrWhitespace) return [];
    else if (authors.failure) contentText = shorten(flowing(authors.failure.split("\n")[0] ?? ""), 80);
    else if (document.isDirty) contentText = "Not saved yet";
    else return [];
    return [{ range: new vscode.Range(range.end, range.end), renderOptions: { after: { contentText } } }];
  }

  async provideHover(document: vscode.TextDocument, position: vscode.Position): Promise<vscode.Hover | undefined> {
    const editor = vscode.window.activeTextEditor;
    if (!isOn() || editor?.document !== document) return undefined;
    const { end } = document.lineAt(editor.selection.active.line).range;
    const authors = this.known.get(document);
    const line = position.isEqual(end) ? authors?.at(end.line) : undefined;
    if (!authors || !line?.id) return undefined;

    const { project, path } = authors.file;
    const { anchor } = await project.details(line.id);
    const link: LineLink = { root: project.root, id: line.id, path };
    // VS Code decodes the query twice. `encodeURIComponent` leaves brackets, which would end the link.
    const query = encodeURIComponent(JSON.stringify([link]).replaceAll("%", "\\u0025"))
      .replaceAll("(", "%28")
      .replaceAll(")", "%29");
    const lead = line.speedster === "git" ? "Brought by git during this turn:\n\n" : "";
    const heading = new vscode.MarkdownString(
      `${withoutMarkdown(summaryOf(anchor))} · [Open Diff](command:${OPEN_DIFF}?${query})`,
    );
    heading.isTrusted = { enabledCommands: [OPEN_DIFF] };
    const story = new vscode.MarkdownString(lead + withoutMarkdown(storyOf(anchor)));
    return new vscode.Hover([heading, story], new vscode.Range(end, end));
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
  }
}
