// One user's day in a real VS Code. The steps share a window and build on each other.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";

import { Folder, write } from "./folder.mjs";
import { Rig, eventually } from "./rig.mjs";
import { discountCart, discounts, plainCart, roundedCart, start } from "./shop.mjs";
import { holds, shows, story } from "./story.mjs";

const rig = new Rig();
const shop = new Folder(rig, "my shop", start);

const step = story(rig, async () => {
  fs.mkdirSync(join(rig.home, ".claude"));
  shop.git("init", "--initial-branch", "main");
  shop.commit("Add the cart");
  await rig.start({ isTrusting: false });
});

const statusText = () => rig.status("current").textContent();
const colorOf = (label) =>
  rig
    .row(label)
    .locator(".monaco-icon-label")
    .evaluate((node) => node.ownerDocument.defaultView.getComputedStyle(node).color);

step("Restricted Mode runs nothing", async () => {
  await rig.open("folder", shop.path);
  await rig.button("Manage Workspace Trust").waitFor();
  assert.equal(await rig.toast("Flashpoint").count(), 0);
  await rig.trust();
  await rig.widenSidebar();
  await rig.button("Set Up Agents").waitFor();
  assert.equal(fs.existsSync(join(shop.path, ".jj")), false);
});

step("the first run wires the ticked agents through fp setup", async () => {
  await rig.screenshot("first-run");
  await rig.pressInToast("can seal a safe point", "Set Up");
  await shows(() => rig.choice("Claude Code").textContent(), /not wired/);
  assert.equal(await rig.choice("Claude Code").getAttribute("aria-checked"), "true");
  assert.equal(await rig.choice("Gemini").getAttribute("aria-checked"), "false");
  assert.equal(await rig.choice("Claude Code").getAttribute("aria-setsize"), "15");
  await rig.screenshot("setup");
  await rig.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await shows(() => fs.readFileSync(join(rig.home, ".claude/settings.json"), "utf8"), /\.local\/bin\/fp/);
  assert.equal(fs.existsSync(join(rig.home, ".gemini")), false);

  await rig.palette("Flashpoint: Check Setup");
  await shows(() => rig.choice("Claude Code").textContent(), /Claude Codewired, but has never called/);
  await rig.screenshot("check");
  await rig.page.keyboard.press("Escape");
});

step("turns appear by themselves, under their commit and session", async () => {
  shop.fp("anchor", "-m", "Before the agent");
  shop.turn("Add discount codes", { "src/cart.js": discountCart, "src/discounts.js": discounts });
  shop.turn("Round totals to whole cents", { "src/cart.js": roundedCart });
  shop.turn("Tidy up the repository", { "README.md": null, "src/catalog.js": "// gone\n" });
  await eventually(async () =>
    assert.deepEqual((await rig.outline()).slice(0, 7), [
      "Unsealed changes",
      "Add the cart",
      "  claude-code",
      "    Tidy up the repository",
      "    Round totals to whole cents",
      "    Add discount codes",
      "  You",
    ]),
  );
  await shows(statusText, /Tidy up the repository/);
  await shows(() => rig.row("Tidy up the repository").textContent(), /current/);
});

step("a file opens its diff, and an anchor the multi-file diff", async () => {
  await rig.expand("Add discount codes");
  await rig.row("cart.js").click();
  await shows(() => rig.diffText("modified"), /return sum - discount/);
  await shows(() => rig.diffText("original"), /return subtotal\(cart.items\)/);
  await rig.closeEditors();

  await rig.row("Add discount codes").click();
  await shows(() => rig.diffText("modified"), /WELCOME/);
  await shows(() => rig.diffText("modified"), /return sum - discount/);
  await rig.screenshot("multi-diff");
  await rig.closeEditors();
});

step("an anchor compares with the workspace and with another anchor", async () => {
  shop.write({ "src/cart.js": `// unsealed\n${roundedCart}` });
  await rig.menu(rig.row("Tidy up the repository"), "Compare with Workspace");
  await shows(() => rig.diffText("modified"), /unsealed/);
  assert.doesNotMatch(await rig.diffText("original"), /unsealed/);
  assert.equal(await rig.page.locator(".multiDiffEntry .status.renamed").count(), 0);
  await rig.closeEditors();
  shop.write({ "src/cart.js": roundedCart });

  await rig.menu(rig.row("Round totals to whole cents"), "Compare with Another Anchor…");
  await rig.choice("Before the agent").click();
  await shows(() => rig.diffText("modified"), /Math.round/);
  await shows(() => rig.diffText("original"), /return subtotal\(cart.items\)/);
  await rig.closeEditors();
});

step("timetravel asks with a count, restores, and mutes what lies ahead", async () => {
  await rig.menu(rig.row("Add discount codes"), "Timetravel…");
  await rig.answer("3 files will change", "Cancel");
  assert.equal(shop.read("README.md"), null);

  await rig.row("Add discount codes").hover();
  await rig.row("Add discount codes").getByRole("button", { name: "Timetravel…" }).click();
  await rig.dialog("3 files will change").waitFor();
  await rig.screenshot("timetravel");
  await rig.answer("3 files will change", "Timetravel");
  await shows(statusText, /Add discount codes/);
  assert.deepEqual(
    ["README.md", "src/cart.js", "src/catalog.js"].map((name) => shop.read(name)),
    [start["README.md"], discountCart, start["src/catalog.js"]],
  );
  await eventually(async () => assert.notEqual(await colorOf("Tidy up the repository"), await colorOf("claude-code")));
  await rig.screenshot("went-back");
});

step("a new turn is a flashpoint, and the toggle, which outlasts a reload, shows the old timeline", async () => {
  shop.turn("Keep prices in integer cents", { "src/money.js": "export const cents = Math.trunc;\n" });
  await shows(() => rig.row("Keep prices in integer cents").textContent(), /flashpoint/);
  assert.equal(await rig.row("Tidy up the repository").count(), 0);
  await rig.palette("Flashpoint: Show All Timelines");
  await shows(() => rig.row("Tidy up the repository").textContent(), /#1/);

  shop.turn("Document the discount codes", { "README.md": "A shop with discount codes\n" });
  await shows(statusText, /Document the discount/);
  await rig.clearToasts();
  await rig.screenshot("all-timelines");
  await rig.reload();
  await shows(() => rig.row("Tidy up the repository").textContent(), /#1/);
  await rig.palette("Flashpoint: Show Only the Current Timeline");
  await rig.row("Tidy up the repository").waitFor({ state: "hidden" });
});

step("one file is restored, and the rest stay", async () => {
  await rig.reveal("Add discount codes");
  await rig.expand("Add discount codes");
  await rig.menu(rig.row("cart.js"), "Restore This File to Before This Turn…");
  await rig.answer("1 file will change", "Restore");
  await holds(shop, "src/cart.js", plainCart);
  await rig.toast("Restored src/cart.js as it was before").waitFor();
  await rig.menu(rig.row("cart.js"), "Restore This File…");
  await rig.answer("1 file will change", "Restore");
  await holds(shop, "src/cart.js", discountCart);
  assert.notEqual(shop.read("src/money.js"), null);
});

step("one turn is reverted, unless later changes conflict", async () => {
  await rig.menu(rig.row("Keep prices in integer cents"), "Revert This Turn…");
  await rig.answer("delete src/money.js", "Revert");
  await rig.toast("Reverted").waitFor();
  assert.equal(shop.read("src/money.js"), null);
  assert.equal(shop.read("README.md"), "A shop with discount codes\n");

  // A command that is picked during a redraw loses its row, and asks for one.
  await rig.row('Revert "Keep prices in integer cents"').waitFor();
  shop.write({ "README.md": "Rewritten by hand\n" });
  await rig.menu(rig.row("Document the discount codes"), "Revert This Turn…");
  await shows(() => rig.dialog("cannot be reverted").textContent(), /README\.md/);
  await rig.answer("cannot be reverted", "Cancel");
  assert.equal(shop.read("README.md"), "Rewritten by hand\n");
});

step("an anchor is exported, and a refusal is shown with a button", async () => {
  for (const outcome of [rig.toast("Exported"), rig.toast("already").getByRole("button", { name: "Show Log" })]) {
    await rig.menu(rig.row("Add discount codes"), "Export to a Git Branch…");
    await rig.input.fill("discounts");
    await rig.input.press("Enter");
    await outcome.waitFor();
  }
  assert.equal(shop.git("show", "discounts:src/cart.js"), discountCart);
});

step("unsaved text goes into the safety anchor, and the editor follows the files", async () => {
  await rig.menu(rig.row("cart.js"), "Open File");
  await rig.page.locator(".monaco-editor.focused").waitFor();
  await rig.page.keyboard.insertText("// not saved yet\n");
  await rig.page.locator(".tab.dirty").waitFor();

  await rig.palette("Flashpoint: Timetravel…");
  await rig.choice("Before the agent").click();
  await rig.answer("Save 1 file first?", "Save and Continue");
  await rig.answer("will change", "Timetravel");
  const [, safety] = /safety anchor (\w+)/.exec(
    await rig.toast("safety anchor").filter({ hasText: "Before the agent" }).textContent(),
  );
  assert.match(shop.fp("_show", safety, "src/cart.js"), /not saved yet/);
  assert.equal(shop.read("src/cart.js"), plainCart);
  await eventually(async () =>
    assert.doesNotMatch(await rig.page.locator(".editor-instance .view-lines").textContent(), /saved|discount/),
  );
  await rig.closeEditors();
});

step("a speedster that is mid-turn is named before a timetravel", async () => {
  shop.hook("UserPromptSubmit", { prompt: "Still working" });
  await rig.palette("Flashpoint: Timetravel…");
  await rig.choice("Round totals").click();
  await rig.answer("claude-code is mid-turn", "Timetravel Anyway");
  await holds(shop, "src/cart.js", roundedCart);
  shop.hook("Stop");
});

step("a plan that changes while the question is up is asked about again", async () => {
  shop.turn("Add a note", { "note.txt": "note\n" });
  await rig.row("Add a note").waitFor();
  await rig.palette("Flashpoint: Timetravel…");
  await rig.choice("Round totals").click();
  await rig.dialog("1 file will change").waitFor();
  shop.write({ "late.txt": "late\n" });
  await rig.answer("1 file will change", "Timetravel");
  await rig.dialog(/changed meanwhile.*2 files will change.*late\.txt/s).waitFor();
  assert.deepEqual([shop.read("note.txt"), shop.read("late.txt")], ["note\n", "late\n"]);
  await rig.answer("changed meanwhile", "Timetravel");
  await holds(shop, "late.txt", null);
});

step("a clicked file is never a pattern", async () => {
  const { id } = JSON.parse(shop.fp("status", "--json")).current;
  shop.turn("Ask what", { "what?.md": "1\n", "whats.md": "1\n" });
  shop.turn("Answer", { "what?.md": null, "whats.md": "2\n" });
  await rig.row("Answer").waitFor();
  await rig.expand("Ask what");
  // Neither the disk, the current anchor nor the one before that turn has the name.
  await rig.menu(rig.row("what?.md").last(), "Restore This File to Before This Turn…");
  await rig.toast("nor the project has what?.md").waitFor();
  await rig.menu(rig.row("what?.md").last(), "Restore This File…");
  await rig.answer("1 file will change", "Restore");
  await holds(shop, "what?.md", "1\n");
  assert.equal(shop.read("whats.md"), "2\n");
  await rig.row("Ask what").locator(".monaco-tl-twistie").click();
  shop.fp("timetravel", id, "--yes");
  await rig.clearToasts();
});

step("Anchor Now seals, and titles and file names stay text", async () => {
  const title = "-$(bug) [x](command:y)";
  shop.write({ "odd #name? 100%.txt": "odd content\n" });
  await rig.palette("Flashpoint: Anchor Now");
  await rig.page.getByPlaceholder("A title").fill(title);
  await rig.input.press("Enter");
  await eventually(async () => assert.equal((await statusText()).trim(), title));
  await rig.status("current").click();
  await rig.expand(title);
  await rig.row("odd #name? 100%.txt").click();
  await shows(() => rig.diffText("modified"), /odd content/);
  await rig.closeEditors();

  await rig.menu(rig.row(title), "Revert This Turn…");
  await rig.answer("1 file will change", "Revert");
  await rig.toast("(command:y)").waitFor();
  assert.equal(await rig.toast("(command:y)").locator(".notification-list-item-message a").count(), 0);
});

step("a binary change is described, and a deleted file comes back", async () => {
  shop.turn("Swap the readme for a logo", { "README.md": null, "logo.bin": "\0\u0001" });
  await rig.row("Swap the readme for a logo").click();
  await shows(() => rig.diffText("modified"), /A binary file/);
  await shows(() => rig.diffText("original"), /A shop/);
  await rig.closeEditors();
  await rig.expand("Swap the readme for a logo");
  await rig.menu(rig.row("README.md"), "Restore This File…");
  await rig.answer("as it was before", "Restore");
  await holds(shop, "README.md", start["README.md"]);
});

step("a path that could not be restored is named", async () => {
  const tooLarge = 51 * 2 ** 20;
  fs.truncateSync(join(shop.path, "src/cart.js"), tooLarge);
  await rig.palette("Flashpoint: Timetravel…");
  await rig.page.getByPlaceholder("Timetravel to").fill("Before the agent");
  await rig.choice("Before the agent").click();
  await rig.answer("Left alone", "Timetravel");
  await shows(() => rig.dialog("1 path could not be restored").textContent(), /src\/cart\.js/);
  await rig.answer("could not be restored", "Cancel");
  assert.equal(fs.statSync(join(shop.path, "src/cart.js")).size, tooLarge);
});

step("a turn with hundreds of files offers them in a list", async () => {
  shop.turn(
    "Generate pages",
    Object.fromEntries(Array.from({ length: 201 }, (_, n) => [`pages/${n}.txt`, `page ${n}\n`])),
  );
  await rig.row("Generate pages").click();
  await rig.page.getByPlaceholder("201 files changed").fill("pages/137");
  await rig.choice("pages/137.txt").click();
  await shows(() => rig.diffText("modified"), /page 137/);
  await rig.closeEditors();
});

step("unticking an agent takes its hooks out", async () => {
  await rig.palette("Flashpoint: Setup");
  await shows(() => rig.choice("Claude Code").textContent(), /wired; last turn \d/);
  await rig.choice("Claude Code").click();
  await rig.choice("Gemini").click();
  await rig.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await rig.toast("Left out Claude Code. Wired Gemini").waitFor();
  const { agents } = JSON.parse(spawnSync(rig.binary, ["check", "--json"], { cwd: shop.path, env: rig.env }).stdout);
  assert.deepEqual(
    agents.filter(({ state }) => state === "wired").map(({ slug }) => slug),
    ["gemini"],
  );
});

step("a missing binary gives a message and a button, until the setting is mended", async () => {
  rig.setMachineSettings({ "flashpoint.path": "/nowhere/fp" });
  await rig.toast("cannot run /nowhere/fp").getByRole("button", { name: "Open Setting" }).waitFor();
  await rig.button("Open Setting").waitFor();
  await rig.screenshot("no-binary");
  rig.setMachineSettings({ "flashpoint.path": "~/.local/bin/fp" });
  await rig.row("Add the cart").waitFor();
});

step("several folders give one tree for each project, and long lists come in pages", async () => {
  const long = new Folder(rig, "long", { "count.txt": "" });
  for (let n = 1; n <= 203; n++) {
    long.write({ "count.txt": `${n}` });
    long.fp("anchor", "-m", `Count ${n}`);
  }
  long.fp("timetravel", "Count 1", "--yes");
  const fresh = new Folder(rig, "fresh", { "a.txt": "a\n" });
  const folders = [long.path, fresh.path, shop.path, join(shop.path, "src")].map((path) => ({ path }));
  write(rig.home, { "all.code-workspace": JSON.stringify({ folders }) });
  await rig.open("workspace", join(rig.home, "all.code-workspace"));
  await rig.trust();

  await shows(statusText, /long: Count 1$/);
  await rig.status("current").click();
  await shows(
    async () => (await rig.outline()).join("\n"),
    /You\n +Show more\n +Count 1\nfresh\n {2}No safe points yet\nmy shop/,
  );
  await rig.screenshot("several-folders");
  await rig.row("Show more").click();
  await shows(async () => (await rig.outline()).join("\n"), /Count 104\n +Count 103\b/);

  await rig.palette("Flashpoint: Timetravel…");
  await rig.choice("long").click();
  await rig.page.getByPlaceholder("Timetravel to").fill("Count 2");
  await rig.choices.filter({ hasText: /^Count 2\D/ }).click();
  await rig.answer("In long.", "Timetravel");
  await holds(long, "count.txt", "2");

  await rig.palette("Flashpoint: Anchor Now");
  await rig.choice("my shop").waitFor();
  assert.equal(await rig.choices.count(), 3);
  await rig.choice("fresh").click();
  await rig.page.getByPlaceholder("A title").press("Enter");
  await eventually(() => assert.equal(fresh.fp("_files", "@"), "A\ta.txt\n"));
});

step("a clone inside an open folder appears once it has a history", async () => {
  const clone = new Folder(rig, "fresh/clone", { "b.txt": "b\n" });
  clone.git("init");
  clone.fp("anchor", "-m", "In the clone");
  await eventually(async () => {
    await rig.palette("Flashpoint: Anchor Now");
    await rig.choice("my shop").waitFor();
    const choices = await rig.choices.allTextContents();
    await rig.page.keyboard.press("Escape");
    assert.match(choices.join("\n"), /^clone/m);
  });
});
