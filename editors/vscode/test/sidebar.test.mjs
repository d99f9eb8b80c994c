// The sidebar while agents work: order, steps, unsealed changes, other timelines, and trouble.

import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";

import { Folder, write } from "./folder.mjs";
import { Rig, eventually } from "./rig.mjs";
import { discountCart, discounts, plainCart, roundedCart, start } from "./shop.mjs";
import { equals, holds, shows, story } from "./story.mjs";

const rig = new Rig();
const SECRET = "TOKEN=0123456789\n";
const shop = new Folder(rig, "shop", { ...start, ".gitignore": ".env\n", ".env": SECRET });

const step = story(rig, async () => {
  rig.wire();
  shop.git("init", "--initial-branch", "main");
  shop.commit("Add the cart");
  shop.turn("Add discount codes", { "src/cart.js": discountCart, "src/discounts.js": discounts });
  rig.spy();
  await rig.start();
  await rig.open("folder", shop.path);
  await rig.widenSidebar();
});

const textOf = (label) => () => rig.row(label).first().textContent();
const sessions = async () => (await rig.outline()).filter((row) => /^ {2}\S/.test(row)).map((row) => row.trim());

step("turns and the edits between them read in time order", async () => {
  await rig.expand("Add discount codes");
  shop.write({ "README.md": "A small shop\n" });
  shop.turn("Round totals", { "src/cart.js": roundedCart });
  shop.write({ "README.md": "A tiny shop\n" });
  shop.turn("Add a licence", { LICENSE: "Free\n" });
  await equals(sessions, ["claude-code", "You", "claude-code", "You", "claude-code", "You"]);
  await rig.row("Add a licence").waitFor();
  // What was open stays open.
  await rig.row("discounts.js").waitFor();
});

step("a turn in a collapsed session is revealed, unless the user is reading elsewhere", async () => {
  await rig.collapse("claude-code");
  shop.turn("Add a changelog", { CHANGES: "One\n" });
  await rig.row("Add a changelog").waitFor();

  await rig.collapse("claude-code");
  await rig.row("discounts.js").click();
  await shows(() => rig.editorText(), /WELCOME/);
  shop.turn("Extend the changelog", { CHANGES: "One\nTwo\n" });
  await shows(() => rig.status("current").textContent(), /Extend the changelog/);
  // A later redraw shows that the reveal has had its chance.
  shop.write({ "draft.txt": "draft\n" });
  await shows(textOf("Unsealed changes"), /1 file/);
  assert.equal(await rig.row("Extend the changelog").count(), 0);
  assert.equal(await rig.row("discounts.js").getAttribute("aria-selected"), "true");
  await rig.closeEditors();
  await rig.collapse("Add discount codes");
});

step("unsealed changes follow the disk, and open, and can be taken back", async () => {
  shop.write({ "README.md": "Unsealed words\n" });
  await shows(textOf("Unsealed changes"), /2 files/);
  await rig.expand("Unsealed changes");
  await rig.row("README.md").click();
  await shows(() => rig.diffText("modified"), /Unsealed words/);
  await shows(() => rig.diffText("original"), /A tiny shop/);
  await rig.inline(rig.row("README.md"), "Restore This File to the Current Anchor");
  await rig.answer("1 file will change", "Restore");
  await holds(shop, "README.md", "A tiny shop\n");
  await rig.pressInToast("Restored README.md", "Return…");
  await rig.answer("change README.md", "Return");
  await holds(shop, "README.md", "Unsealed words\n");
  await rig.closeEditors();
  await rig.collapse("Unsealed changes");
  shop.fp("anchor", "-m", "Drafts");
  await shows(textOf("Unsealed changes"), /none/);
  await rig.clearToasts();
});

step("out of sight the view walks nothing, and a new turn reloads one page", async () => {
  await rig.showView("Explorer");
  await rig.row("LICENSE").waitFor();
  rig.takeCalls();
  shop.turn("Work out of sight", { "draft.txt": "second draft\n" });
  await shows(() => rig.status("current").textContent(), /Work out of sight/);
  const calls = rig.takeCalls();
  assert.match(calls, /_anchors -n 100$/m);
  assert.doesNotMatch(calls, /workspace|_anchors(?! -n 100$)/m);
  await rig.showView("Flashpoint");
  await rig.row("Work out of sight").waitFor();
});

const COMMAND = "Bash npm test && ⏎ rm scratch.js";

step("a turn in progress shows its steps as they come", async () => {
  shop.hook("UserPromptSubmit", { prompt: "Test the cart\n\nand tidy up afterwards" });
  await shows(textOf("Test the cart"), /in progress/);
  shop.step("Write", { file_path: join(shop.path, "scratch.js") }, { "scratch.js": "try(1);\n" });
  await rig.row("Write scratch.js").waitFor();
  shop.step("Bash", { command: "npm test &&\nrm scratch.js" }, { "scratch.js": null, "test.log.txt": "ok\n" });
  await rig.row(COMMAND).waitFor();
  assert.match(await rig.hover(rig.row(COMMAND)), /npm test &&\nrm scratch\.js/);
  await rig.screenshots("in-progress");
  shop.hook("Stop");
  await shows(textOf("Test the cart"), /current/);
  assert.match(await rig.hover(rig.row("Test the cart")), /Test the cart\n\nand tidy up afterwards/);
});

step("a step has its diff, and gives back a file that no turn kept", async () => {
  await rig.expand("Test the cart");
  await rig.expand("2 steps");
  await rig.row("Write scratch.js").click();
  await shows(() => rig.diffText("modified"), /try\(1\)/);
  await rig.expand("Write scratch.js");
  await rig.screenshots("steps");
  await rig.menu(rig.row("scratch.js"), "Restore This File…");
  await rig.answer("create scratch.js", "Restore");
  await holds(shop, "scratch.js", "try(1);\n");
  await rig.closeEditors();
  await rig.collapse("Test the cart");
  await rig.clearToasts();
});

step("a timetravel with unsealed edits shows the safety anchor, and offers to return", async () => {
  await rig.palette("Flashpoint: Timetravel…");
  await rig.choice("Add discount codes").click();
  await rig.answer("safety anchor first", "Timetravel");
  await holds(shop, "scratch.js", null);
  await rig.rows
    .filter({ hasText: /^Before timetravel/ })
    .first()
    .waitFor();
  await rig.screenshots("safety-anchor");
  await rig.pressInToast("Timetravelled to", "Return…");
  await rig.answer("create scratch.js", "Return");
  await holds(shop, "scratch.js", "try(1);\n");
  await rig.clearToasts();
});

step("a safety anchor on another timeline is in sight too", async () => {
  shop.fp("timetravel", "Add discount codes", "--yes");
  shop.write({ "idea.txt": "an idea\n" });
  await shows(() => rig.status("current").textContent(), /Add discount codes/);
  await rig.palette("Flashpoint: Timetravel…");
  await rig.choice("Round totals").click();
  await rig.answer("delete idea.txt", "Timetravel");
  await shows(async () => (await rig.outline()).join("\n"), /Timeline #2\n +Before timetravel/);
  await shows(textOf("Round totals"), /current/);
  await rig.pressInToast("Timetravelled to", "Show Safety Anchor");
  await shows(() => rig.page.locator('.sidebar [aria-selected="true"]').textContent(), /^Before timetravel/);
  await rig.screenshots("other-timeline");
});

step("a turn of another timeline is applied from its row, with a way back", async () => {
  await rig.clearToasts();
  await rig.inline(rig.page.locator('.sidebar [aria-selected="true"]'), "Apply This Turn");
  await rig.answer("create idea.txt", "Apply");
  await holds(shop, "idea.txt", "an idea\n");
  await rig.pressInToast("Applied", "Return…");
  await rig.answer("delete idea.txt", "Return");
  await holds(shop, "idea.txt", null);
  await rig.clearToasts();
});

step("a destroyed file raises the alarm, and Recover brings it back", async () => {
  shop.turn("Clean up", { ".env": "", "src/cart.js": plainCart });
  await rig.toast(".env").getByRole("button", { name: "Recover" }).waitFor();
  await shows(() => rig.status("trouble").textContent(), /destroyed/);
  await rig.screenshots("alarm");
  await rig.inline(rig.row("A turn destroyed files"), "Recover");
  await rig.answer("Recover .env?", "Recover");
  await holds(shop, ".env", SECRET);
  await rig.status("trouble").waitFor({ state: "hidden" });
  await rig.pressInToast("Recovered .env", "Return…");
  await rig.answer("change .env", "Return");
  await holds(shop, ".env", "");
  await rig.clearToasts();
});

step("the alarm for a deletion that was wanted is dismissed", async () => {
  shop.write({ ".env": SECRET });
  shop.turn("Drop the secrets", { ".env": null });
  await shows(textOf("A turn destroyed files"), /deleted \.env/);
  await rig.pressInToast("deleted .env", "Dismiss");
  await rig.row("A turn destroyed files").waitFor({ state: "hidden" });
  await rig.status("trouble").waitFor({ state: "hidden" });
  assert.equal(shop.read(".env"), null);
});

step("hooks that are off, failing or unwired are shown, until they work", async () => {
  shop.write({ ".fp/off": "" });
  await rig.row("Hooks are off").waitFor();
  shop.write({ ".fp/off": null });

  shop.run(rig.binary, ["hook", "--speedster", "claude-code", "--phase", "post"], "{ cut off");
  await shows(() => rig.status("trouble").textContent(), /Hooks are failing/);
  await rig.row("Hooks are failing").click();
  await rig.dialog("Hooks are failing").waitFor();
  await rig.screenshots("failing");
  await rig.answer("Hooks are failing", "Cancel");
  shop.turn("Work again", { "again.txt": "again\n" });
  await rig.row("Hooks are failing").waitFor({ state: "hidden" });

  fs.rmSync(join(rig.home, ".claude/settings.json"));
  await rig.row("Hooks are not wired").waitFor();
  await rig.status("trouble").click();
  await rig.answer("Hooks are not wired", "Run Setup");
  await rig.choice("Claude Code").waitFor();
  await rig.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await rig.status("trouble").waitFor({ state: "hidden" });
});

step("projects with the same name are told apart, and one that cannot be read says so", async () => {
  const apps = ["client/app", "server/app"].map((name) => new Folder(rig, name, { "main.txt": name }));
  for (const app of apps) app.fp("anchor", "-m", "Start");
  write(rig.home, { "two.code-workspace": JSON.stringify({ folders: apps.map(({ path }) => ({ path })) }) });
  await rig.open("workspace", join(rig.home, "two.code-workspace"));
  await equals(async () => (await rig.outline()).filter((row) => /^\S/.test(row)), ["client/app", "server/app"]);
  await shows(() => rig.status("current").textContent(), /client\/app: Start/);
  await rig.palette("Flashpoint: Timetravel…");
  await equals(() => rig.choices.locator(".label-name").allTextContents(), ["client/app", "server/app"]);
  await rig.page.keyboard.press("Escape");

  apps[1].write({ ".jj/repo/fp/format": "99\n" });
  await rig.palette("Flashpoint: Refresh");
  await shows(() => rig.status("trouble").textContent(), /server\/app: The history cannot be read/);
  await eventually(async () => assert.equal(await rig.rows.locator(".codicon-error").count(), 1));
  await rig.screenshot("same-names");
});

step("a day's work fits into one picture", async () => {
  const day = new Folder(rig, "my shop", start);
  day.git("init", "--initial-branch", "main");
  day.commit("Add the cart");
  day.hook("UserPromptSubmit", { prompt: "Add discount codes" });
  day.step("Edit", { file_path: join(day.path, "src/cart.js") }, { "src/cart.js": discountCart });
  day.step("Bash", { command: "npm run generate:discounts" }, { "src/discounts.js": discounts });
  day.hook("Stop");
  day.turn("Round totals to whole cents", { "src/cart.js": roundedCart });
  day.turn("Tidy up the repository", { "README.md": null });
  day.fp("timetravel", "Add discount codes", "--yes");
  day.turn("Keep prices in integer cents", { "src/money.js": "export const cents = Math.trunc;\n" });
  day.turn("Document the discount codes", { "README.md": "A shop with discount codes\n" });
  day.write({ "TODO.md": "Gift cards\n" });

  await rig.page.setViewportSize({ width: 1600, height: 500 });
  await rig.open("folder", day.path);
  await rig.widenSidebar();
  await rig.expand("Timeline #1");
  await rig.reveal("Add discount codes");
  await rig.expand("Add discount codes");
  await rig.expand("2 steps");
  await rig.row("cart.js").click();
  await rig.page.locator(".monaco-diff-editor .line-insert").first().waitFor();
  await shows(textOf("Unsealed changes"), /1 file/);
  assert.deepEqual(await sessions(), ["claude-code", "Timeline #1", "claude-code", "You"]);
  await rig.screenshots("overview");
});
