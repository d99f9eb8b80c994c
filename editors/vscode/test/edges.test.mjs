// The less trodden paths: git's work in a turn, renames, steps, forked sessions, folders, odd names and lost files.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";

import { Folder } from "./folder.mjs";
import { Rig } from "./rig.mjs";
import { equals, holds, shows, story } from "./story.mjs";

const numbers = (changes = {}) => Array.from({ length: 12 }, (_, n) => changes[n + 1] ?? `line ${n + 1};\n`).join("");

const rig = new Rig();
const shop = new Folder(rig, "shop", {
  ".gitignore": "data/\n",
  "count.txt": numbers(),
  "old.txt": numbers({ 1: "old\n" }),
  "private/kept.txt": "kept\n",
});
const at = (name) => join(shop.path, name);
const idOf = (title) => JSON.parse(shop.fp("_anchors", "--all")).rows.find((row) => row.title === title).id;

const THEIRS = { 2: "theirs\nand more\n" };

const step = story(rig, async () => {
  rig.wire();
  shop.git("init", "--initial-branch", "main");
  shop.commit("Start");
  shop.git("switch", "--create", "shared");
  shop.write({ "count.txt": numbers(THEIRS), "mate.txt": "mate\n" });
  shop.commit("Theirs");
  shop.git("switch", "main");
  shop.turn("Pull", () => {
    shop.git("merge", "shared");
    shop.write({ "count.txt": numbers({ ...THEIRS, 10: "own\n" }) });
  });
  await rig.start();
  await rig.open("folder", shop.path);
  await rig.widenSidebar();
});

const tab = (text) => rig.page.locator(".tab.active", { hasText: text });

/** Picks from the menu on a line of text. A row's tooltip would cover it while the pointer rests there. */
async function menuAt(text, title, within = ".editor.modified") {
  await rig.page.mouse.move(900, 450);
  await rig.menu(rig.page.locator(`${within} .view-lines > .view-line`).getByText(text), title);
}

/** Opens the row of the turn that has just ended, with all others closed. */
async function openNewest(title) {
  await rig.status("current").filter({ hasText: title }).waitFor();
  await rig.page.locator(".part.sidebar").hover();
  await rig.button("Collapse All").click();
  await rig.status("current").click();
  await rig.expand(title);
}

step("what git brought is marked, stays when a hunk is reverted, and is named before a restore takes it", async () => {
  await rig.expand("Pull");
  await shows(() => rig.row("mate.txt").textContent(), /brought by git/);
  await rig.row("count.txt").click();
  await menuAt("own", "Revert This Hunk…");
  await rig.answer("+ own", "Revert");
  await holds(shop, "count.txt", numbers(THEIRS));
  await rig.menu(rig.row("count.txt"), "Restore This File to Before This Turn…");
  await rig.answer("Git also changed it", "Restore");
  await holds(shop, "count.txt", numbers());
});

step("a file's history says where it had another name, and compares that with today's file", async () => {
  shop.turn("Edit", { "old.txt": numbers({ 1: "edited\n" }) });
  shop.turn("Rename", { "old.txt": null, "new.txt": numbers({ 1: "edited\n" }) });
  const today = numbers({ 1: "edited\n", 12: "today\n" });
  shop.turn("Go on", { "new.txt": today });
  await rig.openFile("new.txt");
  await menuAt("edited", "Show File History", ".editor-instance");
  const history = rig.page.locator(".sidebar .pane", { hasText: "File History" }).getByRole("treeitem");
  const version = history.filter({ hasText: /^Edit.*as old\.txt/ });
  await version.click();
  await tab("old.txt (Edit)").waitFor();
  await shows(() => rig.diffText("original"), /^old$/m);
  await rig.page.locator(".sidebar .pane-header", { hasText: "Sessions" }).waitFor();
  await rig.menu(version, "Compare with Workspace");
  await shows(() => rig.diffText("modified"), /today/);
  await rig.screenshot("renamed-history");
  await rig.inline(version, "Restore This File");
  await rig.answer("new.txt stays as it is", "Restore");
  await holds(shop, "old.txt", numbers({ 1: "edited\n" }));
  assert.equal(shop.read("new.txt"), today);
  await rig.palette("Flashpoint: Close File History");
});

step("a folder's row offers no restore, and its hunk leaves the files in it alone", async () => {
  shop.turn("Lock", () => {
    fs.chmodSync(at("private"), 0o700);
    shop.write({ "private/key.bin": "\0key" });
  });
  await openNewest("Lock");
  const buttons = (label) => rig.row(label).locator(".action-label").count();
  await rig.row("private").click();
  await tab("private (Lock)").waitFor();
  assert.equal(await buttons("private"), 0);
  assert.equal(await buttons("key.bin"), 2);
  await rig.page.locator(".editor-actions").getByRole("button", { name: "Revert This Hunk" }).click();
  await rig.answer("one hunk", "Revert");
  await equals(() => fs.statSync(at("private")).mode, fs.statSync(shop.path).mode);
  assert.equal(shop.read("private/key.bin"), "\0key");
});

step("a line has its author with CRLF, a BOM or an odd name, and the link opens that file's diff", async () => {
  const files = { "crlf.txt": "dos\r\nb\r\n", "bom.txt": "\ufeffmarked\nb\n", "-a #1 %20.txt": "odd\nb\n" };
  shop.turn("Write oddly", files);
  await rig.palette("Flashpoint: Toggle Who Wrote This Line");
  const note = rig.page.locator('.editor-instance .view-line [class*="TextEditorDecorationType"]').last();
  const words = () => note.evaluate((node) => node.ownerDocument.defaultView.getComputedStyle(node, "::after").content);
  for (const name of Object.keys(files)) {
    await rig.openFile(name);
    await shows(words, /claude-code · Write oddly/);
  }
  await rig.hover(note);
  await rig.page.locator(".monaco-hover:visible a").click();
  await tab("-a #1 %20.txt (Write oddly)").waitFor();
  await menuAt("odd", "Revert This Hunk…");
  await rig.answer("delete -a #1 %20.txt", "Revert");
  await holds(shop, "-a #1 %20.txt", null);
  await rig.closeEditors();
});

step("a file is restored from a loose step, and a step is travelled to", async () => {
  shop.turn("Build", () => {
    for (const n of [1, 2]) shop.step("Bash", { command: `make ${n}` }, { "built.txt": `${n}\n` });
  });
  shop.turn("Try and undo", () => {
    shop.step("Bash", { command: "try" }, { "tried.txt": "tried\n" });
    shop.step("Bash", { command: "undo" }, { "tried.txt": null });
  });
  await openNewest("Build");
  await rig.expand("4 steps");
  await shows(() => rig.row("Bash try").textContent(), /of Try and undo/);
  await rig.expand("Bash try");
  await rig.menu(rig.row("tried.txt"), "Restore This File…");
  await rig.answer("create tried.txt", "Restore");
  await holds(shop, "tried.txt", "tried\n");
  await rig.menu(rig.row("Bash make 1"), "Timetravel…");
  await rig.answer("the step “Bash make 1”", "Timetravel");
  await holds(shop, "built.txt", "1\n");
  await holds(shop, "tried.txt", null);
  await rig.clearToasts();
});

step("a session on two timelines is reviewed, exported, applied and reverted by the path that was picked", async () => {
  shop.commit("Before the fork");
  shop.turn("Begin", { "begun.txt": "begun\n" }, "forked");
  shop.turn("Go left", { "count.txt": numbers({ 1: "first\n", 11: "left\n" }) }, "forked");
  shop.fp("timetravel", idOf("Begin"), "--yes");
  shop.turn("Go right", { "right.txt": "right\n" }, "forked");
  const pick = async (command, session) => {
    await rig.palette(`Flashpoint: ${command}`);
    await rig.choice(session).click();
  };
  const left = /Go left.*timeline #\d.*forked/;

  await pick("Open Changes", "Go left");
  await tab("Go left").waitFor();
  await menuAt("left", "Apply This Hunk…");
  await rig.answer("+ left", "Apply");
  await holds(shop, "count.txt", numbers({ 11: "left\n" }));

  await pick("Review Session", left);
  const names = rig.page.locator(".multiDiffEntry .title.modified .label-name");
  await equals(() => names.allTextContents(), ["begun.txt", "count.txt"]);
  await pick("Export Session", left);
  await rig.page.locator(".quick-input-title", { hasText: "Export" }).waitFor();
  await rig.input.fill("left");
  await rig.input.press("Enter");
  await rig.toast("as 2 commits").waitFor();
  assert.equal(shop.git("diff", "--name-only", "main", "left"), "begun.txt\ncount.txt\n");
  await pick("Revert Session", left);
  await rig.toast("is off the current path").waitFor();
  await pick("Apply Session", left);
  await rig.answer("1 file will change", "Apply");
  await holds(shop, "count.txt", numbers({ 1: "first\n", 11: "left\n" }));

  await pick("Revert Session", /Begin.*2 turns.*forked/);
  await rig.answer("2 files will change", "Revert");
  await holds(shop, "right.txt", null);
  await holds(shop, "begun.txt", null);
  await rig.clearToasts();
});

step("a muted turn's menu offers to apply its session, and not to revert it", async () => {
  await rig.palette("Flashpoint: Show All Timelines");
  await rig.reveal("Go left");
  const items = async () => {
    await rig.row("Go left").click({ button: "right" });
    await rig.page.getByRole("menuitem", { name: "Review Session" }).waitFor({ timeout: 3000 });
    const all = await rig.page.getByRole("menuitem", { name: "Session" }).allInnerTexts();
    await rig.page.keyboard.press("Escape");
    return all.map((title) => title.trim().split(" ")[0]);
  };
  await equals(items, ["Review", "Apply", "Export"]);
});

step("a deleted folder of ignored files is recovered whole", async () => {
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`data/${n}.csv`, `precious ${n}\n`]));
  shop.write(files);
  shop.turn("Wipe", () => fs.rmSync(at("data"), { recursive: true }));
  await rig.status("trouble").click();
  await rig.answer("data/ (60 files)", "Recover");
  await rig.answer("60 files will change", "Recover");
  for (const [name, content] of Object.entries(files)) await holds(shop, name, content);
  await rig.status("trouble").waitFor({ state: "hidden" });
});

step("a history that is gone is not shown as an empty one, and is back after fp recover", async () => {
  fs.rmSync(at(".jj"), { recursive: true });
  await equals(() => rig.outline(), ["The history is gone"]);
  await rig.row("The history is gone").click();
  await rig.answer(`fp recover ${shop.path}`, "OK");
  shop.fp("recover", shop.path, "--yes");
  await rig.row("Unsealed changes").waitFor();
  await rig.status("trouble").waitFor({ state: "hidden" });
});
