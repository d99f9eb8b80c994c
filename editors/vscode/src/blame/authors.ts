// Who wrote each line of one open file. fp is asked once for each state of the disk and the history.

import type * as vscode from "vscode";

import { messageOf } from "../fp";
import type { ProjectFile } from "../projects/project";
import type { BlamedLine } from "../shapes";
import { align } from "./align";

export class Authors {
  private places: { version: number; list: (number | undefined)[] } | undefined;

  private constructor(
    readonly file: ProjectFile,
    private readonly document: vscode.TextDocument,
    private readonly lines: BlamedLine[],
    /** Why fp could not tell, as for a file that it does not cover. */
    readonly failure?: string,
  ) {}

  static async of(file: ProjectFile, document: vscode.TextDocument): Promise<Authors> {
    try {
      const { lines } = await file.project.report<{ lines: BlamedLine[] }>([
        "blame",
        "--literal-paths",
        "--",
        file.path,
      ]);
      return new Authors(file, document, lines);
    } catch (error) {
      return new Authors(file, document, [], messageOf(error));
    }
  }

  /** Nothing for a line that is not on disk, or that cannot be told from another. */
  at(line: number): BlamedLine | undefined {
    const { version } = this.document;
    if (this.places?.version !== version) this.places = { version, list: this.findPlaces() };
    const place = this.places.list[line];
    return place === undefined ? undefined : this.lines[place];
  }

  private findPlaces(): (number | undefined)[] {
    const shown = this.document.getText().split(/\r?\n/);
    if (shown.at(-1) === "") shown.pop();
    const saved = this.lines.map(({ text }) => text.replace(/^\ufeff/, ""));
    if (!saved.some((line) => line.includes("\ufffd"))) return align(shown, saved);
    // fp does not guess an encoding and the editor does, so they agree only on what is ASCII.
    const ascii = (line: string) => line.replace(/\P{ASCII}/gu, "");
    return align(shown.map(ascii), saved.map(ascii));
  }
}
