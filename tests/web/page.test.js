import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

import { CART, Site } from "./site.js";

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"],
});
after(() => browser.close());

const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const row = (page, title) => page.locator(".row", { has: page.locator(".title", { hasText: title }) });
const choose = async (page, title) => {
  await row(page, title).locator(".title").click();
  await see(page, "#title", title);
};
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const shoot = (page, name) => page.screenshot({ path: `screenshots/${name}.png` });

test("shows the current timeline and a side-by-side diff, in light and dark", async (t) => {
  const page = await new Site(t).withHistory().open(browser);
  await see(page, "#heading", "Timeline #2 of 2");
  await see(page, ".row.fork", "timeline #1: 1 anchor");
  await see(page, "#prompt", "Round to whole cents");
  const line = page.locator(".line", { hasText: "item.quantity" });
  await line.waitFor();
  const sides = ["4", "    sum += item.price;", "4", "    sum += item.price * item.quantity;"];
  assert.deepEqual(await line.locator("> *").allTextContents(), sides);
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
});

test("compares any two states, the workspace included", async (t) => {
  const site = new Site(t).withHistory();
  site.write({ "notes.txt": "unsealed\n" });
  const page = await site.open(browser);
  await see(page, "#file-count", "2 files");
  const pick = async (title, side) => {
    await row(page, title).hover();
    await row(page, title).getByRole("button", { name: side }).click();
  };
  await pick("Start", "from");
  await see(page, "#file-count", "4 files");
  await pick("Unsealed changes", "to");
  await see(page, ".file", "Anotes.txt");
  await shoot(page, "pair");
  await press(page, "Swap from and to");
  await see(page, ".file", "Dnotes.txt");
  await page.getByLabel("Search").fill("as a class");
  await choose(page, "Rewrite the cart");
  await page.locator(".file", { hasText: "cart.js" }).click();
  await see(page, "code.is-added", "export class Cart");
});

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
  await see(page, "dialog", "To return: fp timetravel");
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

test("follows the hooks, and asks again before changing files under a speedster", async (t) => {
  const site = new Site(t).withHistory();
  const page = await site.open(browser);
  await see(page, "#title", "Count quantities");
  site.turn("Add a licence", { LICENSE: "Apache\n" });
  await see(page, "#diff", "Apache");

  await choose(page, "Start");
  await press(page, "Timetravel here…");
  await see(page, "dialog", "will change");
  site.hook("pre", { prompt: "Keep going" });
  await press(page, "Timetravel");
  await see(page, "dialog", /is mid-turn.*so nothing was changed/);
  await press(page, "Close");
  await see(page, "#notice", "claude-code is mid-turn");
  await press(page, "Timetravel here…");
  await page.getByRole("button", { name: "Timetravel", exact: true }).dblclick();
  await see(page, "dialog", "Change the files under it?");
  assert.equal(site.read("LICENSE"), "Apache\n");
  await press(page, "Timetravel anyway");
  await see(page, "dialog", "Now at");
  assert.equal(site.read("src/cart.js"), CART);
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
  await see(page, "#file-count", "1,000 files");
  await see(page, "#title", /\d\d:\d\d/);
  await page.locator("#files").press("End");
  await see(page, "#file-name", "f1999");
  assert.ok((await page.locator(".file").count()) < 100);
  await site.stop();
  await see(page, "#notice", "fp web has stopped");
});

test("admits only requests with the token, its own host and its own origin", async (t) => {
  const url = await new Site(t).serve();
  const send = async (path, headers = {}, body) => {
    const request = http.request(new URL(path, url), { method: body ? "POST" : "GET", headers });
    const [response] = await once(request.end(body), "response");
    return response.resume();
  };
  const status = async (...request) => (await send(...request)).statusCode;
  const [state, origin] = ['{"call":"state"}', url.origin];
  assert.equal(url.hostname, "127.0.0.1");
  assert.match((await send("")).headers["content-security-policy"], /^default-src 'none'; script-src 'self';/);
  assert.equal(await status("api", { origin }, state), 200);
  for (const path of ["/", "/main.js", `/${"0".repeat(32)}/`, `${url.pathname.slice(0, 9)}/`]) {
    assert.equal(await status(path), 403, path);
  }
  assert.equal(await status("/api", { origin }, state), 403);
  assert.equal(await status("", { host: `example.com:${url.port}` }), 403);
  assert.equal(await status("api", { origin: "http://example.com" }, state), 403);
  assert.equal(await status("api", {}, state), 403);
  assert.equal(await status("api", { origin }, "{"), 400);
  assert.equal(await status("api", { origin }, '{"call":"confirm","ticket":0}'), 400);
});
