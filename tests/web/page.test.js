// The lists, the heading and the notices.
import assert from "node:assert/strict";
import { test } from "node:test";

import { browser, choose, failCalls, gone, pick, press, row, see, settled, shoot, texts } from "./browser.js";
import { Site } from "./site.js";

test("shows the current timeline and a side-by-side diff, in light and dark", async (t) => {
  const page = await new Site(t).wired().withHistory().open(browser);
  await see(page, "#heading", "Timeline #2 of 2");
  await see(page, ".row.fork", "timeline #1: 1 anchor");
  await see(page, "#story", "Round to whole cents");
  const line = page.locator(".line", { hasText: "item.quantity" });
  await line.waitFor();
  const sides = ["4", "    sum += item.price;", "4", "    sum += item.price * item.quantity;"];
  assert.deepEqual(await line.locator(".number, code").allTextContents(), sides);
  assert.equal(await row(page, "Rewrite the cart").count(), 0);
  await shoot(page, "light");

  await page.getByLabel("All timelines").check();
  await see(page, ".row.off", "Rewrite the cart");
  await press(page, "2 steps");
  await see(page, ".row.step", "step 1");
  const background = () => page.locator("body").evaluate((body) => globalThis.getComputedStyle(body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);
  await shoot(page, "dark");
  await press(page, "Light or dark");
  assert.equal(await background(), light);
  await page.reload();
  assert.equal(await background(), light);
});

test("compares any two states, the workspace included", async (t) => {
  const site = new Site(t).withHistory();
  site.write({ "notes.txt": "unsealed\n" });
  const page = await site.open(browser);
  await see(page, "#file-count", "2 files");
  await pick(page, "Start", "from");
  await see(page, "#file-count", "4 files");
  await pick(page, "Unsealed changes", "to");
  await see(page, ".file", "Anotes.txt");
  await see(page, "#title", `From ${site.id("@~3")} to the workspace`);
  await see(page, ".side", /^from.*Start/);
  assert.deepEqual(await texts(page, "#deeds button"), []);
  await shoot(page, "pair");
  await press(page, "Swap from and to");
  await see(page, ".file", "Dnotes.txt");
  await see(page, "#title", `From the workspace to ${site.id("@~3")}`);
  await pick(page, "Add a checkout", "from");
  await see(page, "#title", `From ${site.id("@~2")} to ${site.id("@~3")}`);
  await see(page, "#facts", /Add a checkout page.*Start/);
  await page.getByLabel("Search").fill("as a class");
  await choose(page, "Rewrite the cart");
  await page.locator(".file", { hasText: "cart.js" }).click();
  await see(page, "code.is-added", "export class Cart");
});

test("markup in a title, a file name and a file stays text", async (t) => {
  const site = new Site(t);
  const markup = '<img src=x onerror="throw 1"><b>bold';
  site.fp("anchor");
  site.turn(markup, { [markup]: "<script>throw 2</script>\n" });
  const page = await site.open(browser);
  for (const place of [".row", "#title", ".file", "#file-name"]) await see(page, place, markup);
  await see(page, "#diff", "<script>throw 2</script>");
  await page.keyboard.press("End");
  await page.locator("#title", { hasNotText: markup }).waitFor();
  await press(page, "Timetravel here…");
  await see(page, "dialog", markup);
  assert.equal(await page.locator("img[onerror], body script").count(), 0);
  await shoot(page, "markup");
});

test("draws only what is in sight of a long list, and says when the server is gone", async (t) => {
  const site = new Site(t);
  const page = await site.open(browser);
  await see(page, "#heading", "No anchors yet");
  await shoot(page, "empty");
  site.write(Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`f${1000 + n}`, `${n}\n`])));
  site.fp("anchor");
  await press(page, "Show it");
  await see(page, "#title", /\d\d:\d\d/);
  await settled(page);
  await see(page, "#file-count", "1,000 files");
  await page.locator("#files").press("End");
  await see(page, "#file-name", "f1999");
  assert.ok((await page.locator(".file").count()) < 100);
  await site.stop();
  await see(page, "#notices", "fp web has stopped");
});

test("lists steps with their commands, and shows a command whole", async (t) => {
  const site = new Site(t).withHistory();
  site.hook("pre", { prompt: "Tidy up" });
  site.write({ "README.md": null });
  site.hook("step", { tool_name: "Bash", tool_input: { command: "rm README.md &&\nls" } });
  site.write({ "later.txt": "later\n" });
  site.hook("post");
  const page = await site.open(browser);
  await row(page, "Tidy up").getByRole("button", { name: "step" }).click();
  await choose(page, "step 1: Bash rm README.md");
  assert.deepEqual(await texts(page, "#story code"), ["rm README.md &&\nls"]);
  assert.deepEqual(await texts(page, ".file"), ["DREADME.md"]);
  assert.deepEqual(await texts(page, "#deeds button"), ["Revert step…", "Timetravel here…"]);
  await shoot(page, "step");
  await row(page, "Tidy up").getByRole("button", { name: "step" }).click();
  await see(page, "#title", "Tidy up");
  await gone(page, ".row.step");
});

test("searches prompts, paths and changed text in any case, says why a row fits and opens that file", async (t) => {
  const site = new Site(t).withHistory();
  site.turn("Add data", { "a.txt": "first\n", "z.txt": `${"filler\n".repeat(500)}Größe = 1\n` });
  const page = await site.open(browser);
  const search = async (text, hits) => {
    await page.getByLabel("Search").fill(text);
    await see(page, "#hits", new RegExp(`^${hits} found$`));
  };
  await search("CART.TEST", "1 anchor");
  await see(page, ".found", "test/cart.test.js");
  await choose(page, "Count quantities");
  await see(page, "#file-name", "test/cart.test.js");
  await search("nothing has this", "0 anchors");
  await see(page, "#no-rows", "No anchor fits.");
  await search("GRÖßE", "1 anchor");
  await see(page, ".found", "z.txt");
  await page.keyboard.press("Enter");
  await see(page, ".sought", "Größe = 1");
  await shoot(page, "search");
  await search("WHOLE CENTS", "1 anchor");
  await see(page, ".row", "Count quantities");
});

test("tells of trouble until it is over or dismissed", async (t) => {
  const site = new Site(t).withHistory();
  const page = await site.open(browser);
  await see(page, "#notices", "fp setup");
  await shoot(page, "trouble");
  site.wired();
  await gone(page, ".trouble");
  site.write({ ".fp/off": "" });
  await see(page, "#notices", "Hooks are off");
  await press(page, "Dismiss");
  site.write({ "later.txt": "later\n" });
  site.fp("anchor", "-m", "Later");
  await see(page, "#news", "Later");
  assert.equal(await page.locator(".trouble").count(), 0);
  await page.reload();
  await see(page, "#title", "Count quantities");
  assert.equal(await page.locator(".trouble").count(), 0);
});

test("shows a failed read as a failure, and reads again on request", async (t) => {
  const page = await new Site(t).withHistory().open(browser);
  for (const name of ["rows", "details", "files", "patch"]) {
    const mend = await failCalls(page, name);
    await page.reload();
    await see(page, "#heading", "Timeline");
    await see(page, "[role=alert]", `No ${name}.`);
    assert.equal(await page.getByText(/No file differs|0 files|Seal the first/).count(), 0);
    await page.getByRole("button", { name: "Try again" }).focus();
    await mend();
    await page.keyboard.press("Enter");
    await see(page, "#diff", "item.quantity");
    await see(page, ".row", "Start");
  }
});
