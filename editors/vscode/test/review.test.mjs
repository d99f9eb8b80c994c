// Reading and reusing work: diffs of every kind, sessions, hunks, a file's history, lines' authors and search.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";

import { Folder } from "./folder.mjs";
import { Rig, eventually } from "./rig.mjs";
import { discountCart, discounts, plainCart, roundedCart, start } from "./shop.mjs";
import { equals, holds, shows, story } from "./story.mjs";

const rig = new Rig();
const shop = new Folder(rig, "shop", start);
const at = (name) => join(shop.path, name);

const PROMPT = "Add discount codes\nSee [this](command:workbench.action.quit) and <b>https://example.com</b> $(bug)";

const step = story(rig, async () => {
  rig.wire();
  shop.git("init", "--initial-branch", "main");
  shop.commit("Add the cart");
  shop.turn(PROMPT, { "src/cart.js": discountCart, "src/discounts.js": discounts });
  shop.write({ "README.md": "Written by hand\n" });
  shop.turn("Round totals to whole cents", { "src/cart.js": roundedCart });
  rig.spy();
  await rig.start();
  await rig.open("folder", shop.path);
  await rig.widenSidebar();
});

const line = (text, within = ".editor-instance") =>
  rig.page.locator(`${within} .view-lines > .view-line`, { hasText: text });

async function closeAll() {
  await rig.closeEditors();
  await rig.clearToasts();
}

step("a session is one diff, without the edits between its turns", async () => {
  await rig.inline(rig.row("claude-code").first(), "Review Session");
  await shows(() => rig.diffText("modified"), /Math\.round/);
  await shows(() => rig.diffText("original"), /return subtotal\(cart.items\)/);
  assert.deepEqual(await rig.page.locator(".multiDiffEntry .title.modified .label-name").allTextContents(), [
    "cart.js",
    "discounts.js",
  ]);
  await rig.screenshots("session");
  await rig.closeEditors();
});

step("a session is exported, and reverted with a way back", async () => {
  await rig.palette("Flashpoint: Export Session");
  await rig.choice("2 turns").click();
  await rig.page.locator(".quick-input-title", { hasText: "Export" }).waitFor();
  await rig.input.fill("feature");
  await rig.input.press("Enter");
  await rig.toast("as 2 commits").waitFor();
  assert.equal(shop.git("show", "feature:src/cart.js"), roundedCart);

  await rig.menu(rig.row("claude-code").first(), "Revert Session…");
  await rig.answer("2 files will change", "Revert");
  await holds(shop, "src/cart.js", plainCart);
  assert.equal(shop.read("README.md"), "Written by hand\n");
  await rig.pressInToast("Reverted all of", "Return…");
  await rig.answer("2 files will change", "Return");
  await holds(shop, "src/cart.js", roundedCart);
  await rig.clearToasts();
});

/** The note is drawn by a style rule, and is no part of the line's text. */
const notes = () =>
  rig.page.locator('.editor-instance .view-line [class*="TextEditorDecorationType"]').evaluateAll((nodes) =>
    nodes
      .map((node) => node.ownerDocument.defaultView.getComputedStyle(node, "::after").content)
      .filter((content) => content !== "none")
      .map((content) => JSON.parse(content)),
  );
const putCursorOn = (text) => line(text).click({ position: { x: 30, y: 5 } });

step("a line's author is off until asked for, and its hover has the prompt as text and a link", async () => {
  await rig.openFile("cart.js");
  await putCursorOn("const sum");
  assert.deepEqual(await notes(), []);
  await rig.palette("Flashpoint: Toggle Who Wrote This Line");
  await equals(notes, ["claude-code · Add discount codes"]);

  const hover = await rig.hover(line("const sum").locator('[class*="TextEditorDecorationType"]').last());
  assert.ok(hover.includes(PROMPT), hover);
  const links = rig.page.locator(".monaco-hover:visible a");
  assert.deepEqual(await links.allTextContents(), ["Open Diff"]);
  await rig.screenshots("line-author");
  await links.click();
  await rig.page.locator(".tab.active", { hasText: "cart.js (Add discount codes)" }).waitFor();
  await rig.closeEditors();
});

step("a line's author is right in unsaved text, and follows saves and turns", async () => {
  await rig.openFile("cart.js");
  await rig.page.keyboard.press("Control+Home");
  await rig.page.keyboard.insertText("// one\n// two\n");
  await putCursorOn("// two");
  await equals(notes, ["Not saved yet"]);
  rig.takeCalls();
  await putCursorOn("Math.round");
  await equals(notes, ["claude-code · Round totals to whole cents"]);
  await putCursorOn("const sum");
  await equals(notes, ["claude-code · Add discount codes"]);
  assert.doesNotMatch(rig.takeCalls(), /blame|_anchor /);
  await putCursorOn("// two");
  await rig.page.keyboard.press("Control+s");
  await equals(notes, ["Not sealed yet"]);
  shop.turn("Reword a comment", { "src/cart.js": `// one\n// 2\n${roundedCart}` }, "second-session");
  await line("// 2").waitFor();
  await putCursorOn("// 2");
  await equals(notes, ["claude-code · Reword a comment"]);
  await rig.reload();
  await putCursorOn("// 2");
  await equals(notes, ["claude-code · Reword a comment"]);
  await rig.palette("Flashpoint: Toggle Who Wrote This Line");
  await equals(notes, []);
});

const history = () => rig.page.locator(".sidebar .pane", { hasText: "File History" }).getByRole("treeitem");
const versions = () => history().locator(".label-name").allTextContents();

step("a file's history lists its turns, each with its diff and a restore", async () => {
  await rig.menu(line("const sum"), "Show File History");
  const turns = [
    "Reword a comment",
    "Human safepoint",
    "Round totals to whole cents",
    "Add discount codes",
    "Human safepoint",
  ];
  await equals(versions, turns);
  const version = history().filter({ hasText: "Add discount codes" });
  await version.click();
  await shows(() => rig.diffText("modified"), /return sum - discount/);
  await rig.screenshots("file-history");
  await rig.inline(version, "Restore This File");
  await rig.answer("1 file will change", "Restore");
  await holds(shop, "src/cart.js", discountCart);
  shop.fp("anchor", "-m", "Back to discounts");
  await equals(versions, ["Back to discounts", ...turns]);
  await closeAll();

  await rig.showView("Explorer");
  await rig.menu(rig.row("README.md"), "Show File History");
  await equals(versions, ["Human safepoint", "Human safepoint"]);
  await rig.palette("Flashpoint: Close File History");
  await history().first().waitFor({ state: "hidden" });
});

async function search(text) {
  await rig.palette("Flashpoint: Search History");
  await rig.page.getByPlaceholder("Titles, prompts").fill(text);
}

step("search finds titles, prompts, paths and changed text, in any letter case", async () => {
  await search("WHOLE CENTS");
  await rig.choice("Round totals").waitFor();
  for (const [text, hit] of [
    ["example.COM", /Add discount codes.*example\.com<\/b>/],
    ["src/DISCOUNTS", /Add discount codes.*(?<!a line of )src\/discounts\.js/],
    ["staff", /Add discount codes.*a line of src\/discounts\.js/],
  ]) {
    await rig.input.fill(text);
    await rig.choice(hit).waitFor();
  }
  await rig.screenshots("search");
  await rig.choice("Add discount codes").click();
  await shows(() => rig.editorText(), /STAFF/);
  await search("-no such thing");
  await rig.page.locator(".quick-input-title", { hasText: "Nothing found" }).waitFor();
  await rig.page.keyboard.press("Escape");
  await rig.closeEditors();
});

const numbers = (changes = {}) =>
  Array.from({ length: 12 }, (_, n) => (n + 1 in changes ? changes[n + 1] : `line ${n + 1};\n`)).join("");

step("one hunk is reverted from either side of a diff, and the question shows its lines", async () => {
  shop.turn("Count", { "count.txt": numbers() });
  shop.turn("Change three places", { "count.txt": numbers({ 2: "second\n", 6: "", 10: "tenth\n" }) });
  await rig.status("current").filter({ hasText: "Change three places" }).click();
  await rig.expand("Change three places");
  await rig.row("count.txt").click();
  await line("tenth", ".editor.modified").click();
  await rig.page.locator(".editor-actions").getByRole("button", { name: "Revert This Hunk" }).click();
  await rig.dialog(/line 9:.*− line 10;.*\+ tenth/s).waitFor();
  await rig.screenshots("hunk");
  await rig.answer("one hunk", "Revert");
  await holds(shop, "count.txt", numbers({ 2: "second\n", 6: "" }));

  await rig.menu(line("line 6;", ".editor.original"), "Revert This Hunk…");
  await rig.answer("old line 6", "Revert");
  await holds(shop, "count.txt", numbers({ 2: "second\n" }));
  await closeAll();
});

step("a hunk is reverted from the multi-file diff, and picked if the cursor is on none", async () => {
  await rig.menu(rig.row("Change three places"), "Open Changes");
  await line("line 4;", ".multiDiffEntry .editor.modified").click();
  await rig.page.locator(".editor-actions").getByRole("button", { name: "Revert This Hunk" }).click();
  await rig.choice("second").click();
  await rig.answer("+ second", "Revert");
  await holds(shop, "count.txt", numbers());
  await closeAll();
});

step("a hunk that the editor shows as smaller than it is says so", async () => {
  shop.turn("Write", { "dos.txt": "a;\nb;\nc;\n" });
  shop.turn("Convert and edit", { "dos.txt": "a;\r\nB;\r\nc;\r\n" });
  await rig.menu(rig.row("Convert and edit"), "Open Changes");
  await shows(() => rig.editorText(), /LF → CRLF/);
  await rig.menu(line("B;", ".editor.modified"), "Revert This Hunk…");
  await rig.answer("This hunk is all of the file", "Cancel");
  await closeAll();
});

step("a conflict changes nothing, unless markers are asked for", async () => {
  shop.write({ "count.txt": numbers({ 2: "mine\n" }) });
  await rig.menu(rig.row("Change three places"), "Revert This Turn…");
  await rig.answer("cannot be reverted", "Write Conflict Markers…");
  await rig.answer("conflicts for you to resolve", "Revert");
  await shows(() => shop.read("count.txt"), /<<<<<<<.*mine.*>>>>>>>/s);
  await rig.toast("Resolve the conflicts in count.txt").waitFor();
  await rig.clearToasts();
});

step("a session of another timeline is applied as a whole", async () => {
  shop.turn("Try one", { "one.txt": "1\n" }, "trial");
  shop.turn("Try two", { "two.txt": "2\n" }, "trial");
  shop.fp("timetravel", "@--", "--yes");
  shop.turn("Go another way", { "way.txt": "way\n" });
  await shows(() => rig.row("Go another way").textContent(), /flashpoint/);
  await rig.expand(await rig.rows.filter({ hasText: "Try two" }).first().locator(".label-name").textContent());
  await rig.menu(rig.row("Try one"), "Apply Session…");
  await rig.answer("2 files will change", "Apply");
  await holds(shop, "two.txt", "2\n");
  assert.equal(shop.read("one.txt"), "1\n");
  await rig.clearToasts();
});

const ODD = {
  "binary.bin": /A binary file/,
  "crlf.txt": /Only line endings changed: LF → CRLF/,
  "deleted.txt": /the old text/,
  "empty.txt": /An empty file/,
  link: /A link to way\.txt/,
  "mode.sh": /Permissions: 644 → 755/,
  "renamed.txt": /Renamed from name\.txt/,
};

step("no kind of change opens as blank panes, alone or with others", async () => {
  const files = { "binary.bin": "\0a", "crlf.txt": "a\nb\n", "deleted.txt": "the old text\n", "mode.sh": "true\n" };
  shop.turn("Prepare", { ...files, "name.txt": "keeps its text\n" });
  shop.turn("Odd changes", () => {
    shop.write({ "binary.bin": "\0bc", "crlf.txt": "a\r\nb\r\n", "deleted.txt": null, "empty.txt": "" });
    fs.chmodSync(at("mode.sh"), 0o755);
    fs.renameSync(at("name.txt"), at("renamed.txt"));
    fs.symlinkSync("way.txt", at("link"));
  });
  await rig.status("current").filter({ hasText: "Odd changes" }).click();
  await rig.expand("Odd changes");
  for (const [name, words] of Object.entries(ODD)) {
    await rig.row(name).click();
    await rig.page.locator(".tab.active", { hasText: name }).waitFor();
    await shows(() => rig.editorText(), words);
    if (name === "deleted.txt" || name === "mode.sh") await rig.screenshot(name);
  }
  await rig.closeEditors();
  await rig.menu(rig.row("Odd changes"), "Open Changes");
  await rig.page.locator(".multiDiffEntry .view-line").first().waitFor();
  await rig.screenshots("odd-changes");
  for (const words of Object.values(ODD)) await shows(() => rig.editorText(), words);
  await rig.closeEditors();
});

step("a picture is shown beside its old self", async () => {
  const icon = fs.readFileSync(join(import.meta.dirname, "../media/icon.png"));
  shop.turn("Draw", { "logo.png": icon });
  shop.turn("Redraw", { "logo.png": await rig.page.screenshot({ clip: { x: 0, y: 0, width: 300, height: 200 } }) });
  await rig.status("current").filter({ hasText: "Redraw" }).click();
  await rig.expand("Redraw");
  await rig.row("logo.png").click();
  const widthsIn = (frame) => frame.locator("img").evaluateAll((all) => all.map((image) => image.naturalWidth));
  const widths = async () => new Set((await Promise.all(rig.page.frames().slice(1).map(widthsIn))).flat());
  await equals(widths, new Set([icon.readUInt32BE(16), 300]));
  await rig.screenshot("picture");
  await rig.closeEditors();
});

step("line breaks in names stay readable in rows, tabs, lists, dialogs and errors", async () => {
  const name = "two\nlines.txt";
  shop.turn("Name a file oddly", { [name]: "odd\n" });
  await rig.status("current").filter({ hasText: "Name a file oddly" }).click();
  await rig.expand("Name a file oddly");
  const row = rig.row("two ⏎ lines.txt");
  await row.click();
  await rig.page.locator(".tab.active", { hasText: "two ⏎ lines.txt" }).waitFor();
  await search("lines.txt");
  await rig.choice("two ⏎ lines.txt").waitFor();
  await rig.page.keyboard.press("Escape");
  await rig.menu(row, "Restore This File to Before This Turn…");
  await rig.answer("delete two ⏎ lines.txt", "Restore");
  await holds(shop, name, null);
  shop.fp("anchor");
  await rig.menu(row.last(), "Restore This File to Before This Turn…");
  await rig.toast(/has two (⏎ )?lines\.txt/).waitFor();
  await eventually(async () => assert.doesNotMatch(await rig.page.locator("body").innerText(), /\\u\{/));
});
