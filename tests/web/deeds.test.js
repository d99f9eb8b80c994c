// Changing files from the page.
import assert from "node:assert/strict";
import { test } from "node:test";

import { browser, choose, confirm, gone, holdCalls, openFile, press, see, settled, shoot, texts } from "./browser.js";
import { CART, Site, numbered } from "./site.js";

test("previews a timetravel, makes it only when confirmed, and seals an anchor", async (t) => {
  const site = new Site(t).withHistory();
  site.write({ "notes.txt": "unsealed\n" });
  const page = await site.open(browser);
  await choose(page, "Start");
  await press(page, "Timetravel here…");
  await see(page, "dialog", "5 files will change.Your unsealed changes go into a safety anchor first.");
  await shoot(page, "preview");
  await press(page, "Cancel");
  await press(page, "Timetravel here…");
  await see(page, "dialog", "5 files will change.");
  assert.equal(site.read("notes.txt"), "unsealed\n");
  site.write({ "late.txt": "new\n" });
  await press(page, "Timetravel");
  await see(page, "dialog", /The files changed meanwhile.*6 files will change/);
  await press(page, "Timetravel");
  await see(page, "dialog", "Now at");
  assert.equal(site.read("src/cart.js"), CART);
  await press(page, "Close");

  site.write({ "idea.txt": "new\n" });
  await press(page, "Anchor…");
  await page.getByLabel("Title").fill("Another idea");
  await page.keyboard.press("Enter");
  await see(page, "dialog", "Sealed");
  await see(page, "#heading", "Timeline #3 of 3");
  assert.match(site.fp("log"), /Another idea/);
});

test("asks again before changing files under a speedster", async (t) => {
  const site = new Site(t).withHistory();
  const page = await site.open(browser);
  await see(page, "#title", "Count quantities");
  site.turn("Add a licence", { LICENSE: "Apache\n" });
  await see(page, ".row", "Add a licence");

  await choose(page, "Start");
  await press(page, "Timetravel here…");
  await see(page, "dialog", "will change");
  site.hook("pre", { prompt: "Keep going" });
  await press(page, "Timetravel");
  await see(page, "dialog", /is mid-turn.*so nothing was changed/);
  await press(page, "Close");
  await see(page, "#notices", "claude-code is mid-turn");
  await press(page, "Timetravel here…");
  await page.getByRole("button", { name: "Timetravel", exact: true }).dblclick();
  await see(page, "dialog", "Change the files under it?");
  assert.equal(site.read("LICENSE"), "Apache\n");
  await press(page, "Timetravel anyway");
  await see(page, "dialog", "Now at");
  assert.equal(site.read("src/cart.js"), CART);
});

test("returns from a timetravel, from its report or after a reload", async (t) => {
  const site = new Site(t).withHistory();
  site.write({ "notes.txt": "unsealed\n" });
  const page = await site.open(browser);
  for (const isLater of [false, true]) {
    await choose(page, "Start");
    await press(page, "Timetravel here…");
    await confirm(page);
    assert.equal(site.has("notes.txt"), false);
    if (isLater) await press(page, "Close").then(() => page.reload());
    await see(page, "#way-back", "Now at");
    await shoot(page, isLater ? "return-later" : "return");
    await press(page, isLater ? "Return…" : "Return");
    await confirm(page);
    assert.equal(site.read("notes.txt"), "unsealed\n");
    await press(page, "Close");
  }
});

test("reverts a hunk, a file and a turn, and returns", async (t) => {
  const site = new Site(t).withHistory();
  const changed = site.read("src/cart.js");
  const page = await site.open(browser);
  await page.getByRole("button", { name: "Revert hunk…" }).nth(1).click();
  await confirm(page);
  assert.equal(site.read("src/cart.js"), changed.replace(" * item.quantity", ""));
  await press(page, "Return");
  await confirm(page);
  assert.equal(site.read("src/cart.js"), changed);
  await press(page, "Close");

  await press(page, "Revert file…");
  await confirm(page);
  assert.deepEqual([site.read("src/cart.js"), site.has("test/cart.test.js")], [CART, true]);
  await press(page, "Close");

  await choose(page, "Add a checkout");
  await press(page, "Revert turn…");
  await confirm(page);
  assert.deepEqual([site.has("src/checkout.js"), site.has("test/cart.test.js")], [false, true]);
});

test("restores a file as a turn left it and found it, be it deleted or renamed", async (t) => {
  const site = new Site(t).withHistory();
  const readme = site.read("README.md");
  site.turn("Move and delete", { "README.md": null, "READ.md": readme, "src/checkout.js": null });
  const page = await site.open(browser);
  const restore = async (name) => {
    await press(page, name);
    await confirm(page);
    await press(page, "Close");
  };
  await openFile(page, "checkout.js");
  assert.deepEqual(await texts(page, "#file-deeds button"), ["Revert file…", "Restore as found…"]);
  await restore("Restore as found…");
  assert.equal(site.read("src/checkout.js"), "export const steps = [];\n");
  await openFile(page, "READ.md");
  await restore("Restore as found…");
  assert.deepEqual([site.read("README.md"), site.has("READ.md")], [readme, false]);

  await choose(page, "Count quantities");
  await openFile(page, "cart.js");
  const changed = site.read("src/cart.js");
  await restore("Restore as found…");
  assert.equal(site.read("src/cart.js"), CART);
  await restore("Restore as left…");
  assert.equal(site.read("src/cart.js"), changed);

  site.fp("anchor", "-m", "Restored");
  await see(page, ".row", "Restored");
  site.write({ "src/cart.js": "spoilt\n" });
  await choose(page, "Unsealed changes");
  await openFile(page, "cart.js");
  await page.getByRole("button", { name: "Restore from" }).click();
  await confirm(page);
  assert.equal(site.read("src/cart.js"), changed);
});

test("applies a hunk, a file and a turn from another timeline, with markers after a conflict", async (t) => {
  const site = new Site(t);
  const text = numbered(30);
  site.write({ "a.txt": text });
  site.fp("anchor", "-m", "Start");
  const other = text.replace("line 2\n", "two\n").replace("line 28\n", "late\n");
  site.turn("Another way", { "a.txt": other, "b.txt": "b\n", "c.txt": "c\n" });
  site.fp("timetravel", "@-", "--yes");
  site.turn("This way", { "a.txt": text.replace("line 28\n", "mine\n") });
  const page = await site.open(browser);
  await page.locator(".row.fork .title").click();
  await see(page, "#title", "Another way");
  assert.deepEqual(await texts(page, "#deeds button"), ["Apply turn…", "Timetravel here…"]);
  await page.getByRole("button", { name: "Apply hunk…" }).first().click();
  await confirm(page);
  assert.equal(site.read("a.txt"), other.replace("late", "mine"));
  await press(page, "Close");
  await openFile(page, "b.txt");
  await press(page, "Apply file…");
  await confirm(page);
  assert.deepEqual([site.has("b.txt"), site.has("c.txt")], [true, false]);
  await press(page, "Close");
  await press(page, "Apply turn…");
  await see(page, "dialog", "a.txt");
  await shoot(page, "conflict");
  await press(page, "Write conflict markers");
  await confirm(page);
  assert.match(site.read("a.txt"), /<<<<<<<[^]*mine[^]*late/);
  assert.equal(site.has("c.txt"), true);
});

test("shows a session's work without the edits between, and reverts and applies it", async (t) => {
  const site = new Site(t).withHistory();
  site.session = "s2";
  site.turn("First", { "one.txt": "1\n" });
  site.write({ "mine.txt": "by hand\n" });
  site.turn("Second", { "two.txt": "2\n" });
  const page = await site.open(browser);
  const present = () => ["one.txt", "mine.txt", "two.txt"].filter((path) => site.has(path));
  await press(page, "The whole session");
  await see(page, "#title", "session s2");
  await settled(page);
  assert.deepEqual(await texts(page, ".file"), ["Aone.txt", "Atwo.txt"]);
  assert.deepEqual(await texts(page, "#deeds button"), ["Revert session…", "Apply session…"]);
  await shoot(page, "session");
  await press(page, "Revert session…");
  await confirm(page);
  assert.deepEqual(present(), ["mine.txt"]);
  await press(page, "Close");
  await press(page, "Apply session…");
  await confirm(page);
  assert.deepEqual(present(), ["one.txt", "mine.txt", "two.txt"]);
  await press(page, "Close");
  await choose(page, "Start");
  await gone(page, "button", "The whole session");
});

test("applies of a session what its diff shows, on either of its paths", async (t) => {
  const site = new Site(t).withHistory();
  site.session = "s2";
  site.turn("First", { "one.txt": "1\n" });
  site.turn("Second", { "two.txt": "2\n" });
  site.fp("timetravel", "@-", "--yes");
  const page = await site.open(browser);
  await press(page, "The whole session");
  await see(page, "#title", "session s2");
  await press(page, "Apply session…");
  await see(page, "dialog", "No file needs to change");
  await press(page, "Close");
  await choose(page, "Second");
  await press(page, "The whole session");
  await see(page, ".file", "one.txt");
  assert.deepEqual(await texts(page, "#deeds button"), ["Apply session…"]);
  await press(page, "Apply session…");
  await confirm(page);
  assert.equal(site.has("two.txt"), true);
});

test("offers nothing for a folder, whose path would stand for all that is in it", async (t) => {
  const site = new Site(t).withHistory();
  site.hook("pre", { prompt: "Lock up" });
  site.run("chmod", ["700", "src"]);
  site.hook("post");
  const page = await site.open(browser);
  await see(page, "#changes", /A folder's permissions: \d+ → 700/);
  await settled(page);
  assert.equal(await page.getByRole("button", { name: /^(Revert file|Restore)/ }).count(), 0);
});

test("acts on nothing while the choice is still being read", async (t) => {
  const site = new Site(t).withHistory();
  const page = await site.open(browser);
  await see(page, "#diff", "item.quantity");
  const previewed = [];
  page.on("request", (request) => request.postDataJSON()?.action && previewed.push(request.postDataJSON().action));
  const releases = [];
  for (const name of ["details", "files", "patch"]) releases.push(await holdCalls(page, name));
  const tryKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await tryKeys("j", "t", "r", "R", "f", "F", "n", "Enter");
  releases[0]();
  await see(page, "#title", "Explain how");
  await tryKeys("R", "f");
  releases[1]();
  await see(page, ".file", "README.md");
  await tryKeys("R", "f");
  releases[2]();
  await settled(page);
  await tryKeys("R");
  await see(page, "dialog", "README.md");
  assert.deepEqual(previewed, [{ action: "revert", id: site.id("@-"), paths: ["README.md"] }]);
});
