// A row's text can be coloured only by decorating an address that the row carries.

import * as vscode from "vscode";

import { STATUSES } from "../labels";
import type { Change } from "../shapes";

const ROW_SCHEME = "flashpoint-row";

export const MUTED = new vscode.ThemeColor("disabledForeground");

function ofStatus(status: Change["status"]): vscode.FileDecoration {
  const color = new vscode.ThemeColor(`gitDecoration.${STATUSES[status].toLowerCase()}ResourceForeground`);
  return new vscode.FileDecoration(status, STATUSES[status], color);
}

const DECORATIONS = {
  A: ofStatus("A"),
  M: ofStatus("M"),
  D: ofStatus("D"),
  R: ofStatus("R"),
  muted: new vscode.FileDecoration(undefined, undefined, MUTED),
  current: new vscode.FileDecoration(undefined, undefined, new vscode.ThemeColor("list.highlightForeground")),
};

type Decoration = keyof typeof DECORATIONS;

export const rowDecorations: vscode.FileDecorationProvider = {
  provideFileDecoration: (uri) => (uri.scheme === ROW_SCHEME ? DECORATIONS[uri.query as Decoration] : undefined),
};

export function decorated(decoration: Decoration, file = "row"): vscode.Uri {
  return vscode.Uri.from({ scheme: ROW_SCHEME, path: `/${file}`, query: decoration });
}
