// Unsaved editors. fp sees only the disk, so their text is safe only once it is saved.

import * as vscode from "vscode";

import { Problem } from "../fp";
import { type Project, isInside } from "../projects/project";
import { count, excerpt } from "../text";

/** The unsaved files of a project, or of some paths in it. */
export async function unsavedFiles(project: Project, within?: string[]): Promise<vscode.Uri[]> {
  const documents = [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments];
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const uris = [
    ...documents.filter(({ isDirty }) => isDirty).map(({ uri }) => uri),
    ...tabs.flatMap(({ isDirty, input }) => (isDirty && input instanceof vscode.TabInputCustom ? [input.uri] : [])),
  ];
  const unsaved = new Map<string, vscode.Uri>();
  for (const uri of uris) {
    const path = await project.pathOf(uri);
    if (path === undefined) continue;
    if (!within || within.some((place) => isInside(place, path))) unsaved.set(uri.toString(), uri);
  }
  return [...unsaved.values()];
}

/** Offers to save them. False when the user would rather stop. */
export async function saveFirst(project: Project, why: string, within?: string[]): Promise<boolean> {
  const unsaved = await unsavedFiles(project, within);
  if (unsaved.length === 0) return true;
  const names = (uris: vscode.Uri[]) => excerpt(uris.map((uri) => vscode.workspace.asRelativePath(uri)));
  const options = { modal: true, detail: `${names(unsaved)}\n\n${why}` };
  if (
    !(await vscode.window.showWarningMessage(
      `Save ${count(unsaved.length, "file")} first?`,
      options,
      "Save and Continue",
    ))
  ) {
    return false;
  }
  for (const uri of unsaved) {
    // By address, only a file with a tab of its own can be saved; one edited in a diff has none.
    const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri.toString());
    await (document ? document.save() : vscode.workspace.save(uri));
  }
  const left = await unsavedFiles(project, within);
  if (left.length > 0) throw new Problem(`Flashpoint stopped, because these are still unsaved: ${names(left)}`);
  return true;
}
