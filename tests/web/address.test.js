// Reload, Back, Forward and a pasted address.
import assert from "node:assert/strict";
import { test } from "node:test";

import { browser, choose, openFile, pick, press, see, settled, shoot, type } from "./browser.js";
import { Site } from "./site.js";

const stops = (page) => page.evaluate(() => globalThis.history.length);

test("keeps the anchor, comparison, file, search and timelines", async (t) => {
  const site = new Site(t).withHistory();
  const odd = "src/a b&c=#%+é.txt";
  site.turn("An odd name", { "a.txt": "a\n", [odd]: "odd\n" });
  const page = await site.open(browser);
  const views = [];
  const note = async (...signs) => {
    const check = async () => {
      for (const sign of signs) await see(page, ...sign);
      await settled(page);
    };
    await check();
    views.push({ check, url: page.url() });
  };
  await note(["#title", "An odd name"], ["#diff", /1a$/]);
  await openFile(page, "a b&c");
  await note(["#file-name", odd]);
  await page.getByLabel("All timelines").check();
  await note(["nav:has(#all:checked) .row.off.anchor", "Rewrite the cart"]);
  await press(page, "What a timetravel would do");
  await note(["[aria-pressed=true]", "timetravel"], ["#diff", "No file differs"]);
  await pick(page, "Start", "from");
  await note(["#facts", /Start.*An odd name/], ["#file-name", odd]);
  await page.getByLabel("Search").pressSequentially("a b&c=#");
  await note(["#hits", "1 anchor found"], ["#facts", /Start.*An odd name/]);

  for (const { check } of views.toReversed().slice(1)) await page.goBack().then(check);
  assert.equal(await page.getByLabel("Search").inputValue(), "");
  assert.equal(await page.getByLabel("All timelines").isChecked(), false);
  for (const { check } of views.slice(1)) await page.goForward().then(check);
  for (const { check, url } of views) {
    await page.goto(url).then(check);
    await page.reload().then(check);
  }
  assert.equal(await page.getByLabel("Search").inputValue(), "a b&c=#");
});

test("opens a step, a session and an anchor that is not listed", async (t) => {
  const site = new Site(t).withHistory();
  const [step] = JSON.parse(site.fp("show", "@", "--json")).steps;
  const page = await site.open(browser, { fragment: `#at=${step.id}` });
  await see(page, ".row.step[aria-selected=true]", "step 1");
  await see(page, "#title", "step 1");
  await page.goto(`${site.url}#at=${site.id("@-")}&show=session`);
  await see(page, "#title", "session s1");
  await page.goto(`${site.url}#at=${site.id("@~2").slice(0, 6)}&search=npm start`);
  await see(page, "#title", "Add a checkout");
  await see(page, "#hits", "1 anchor found");
  assert.ok(page.url().includes(site.id("@~2")));
});

test("says so when the address names no anchor, and passes over nonsense", async (t) => {
  const site = new Site(t).wired().withHistory();
  const page = await site.open(browser, { fragment: "#%zz&&=&show=what&file=nowhere&steps=,x,&all=7" });
  await see(page, "#title", "Count quantities");
  await see(page, "#file-name", "src/cart.js");
  for (const fragment of ["#at=<b>nonsense", `#at=${site.id("@")}&from=nonsense`]) {
    await page.goto(site.url + fragment);
    await see(page, "#diff", "nonsense”");
    assert.equal(await page.locator("#deeds button").count(), 0);
    await press(page, "Show where you are");
    await see(page, "#diff", "item.quantity");
  }
  await page.locator(".row.fork .title").click();
  await see(page, "#title", "Rewrite the cart");
  site.fp("forget", await page.locator("#facts .id").textContent(), "--yes");
  await see(page, "#diff", "It may have been forgotten.");
  await page.reload();
  await see(page, "#title", "No such anchor");
  await shoot(page, "forgotten");
  await choose(page, "Start");
});

test("a run of keys or of typing is one stop for Back, however long", async (t) => {
  const site = new Site(t).withHistory();
  const page = await site.open(browser);
  await see(page, "#diff", "item.quantity");
  const before = await stops(page);
  for (let turns = 0; turns < 120; turns++) {
    await page.keyboard.press("j");
    await page.keyboard.press("k");
  }
  await type(page, "End");
  await page.waitForURL(new RegExp(site.id("@~3")));
  await page.getByLabel("Search").pressSequentially("checkout");
  assert.equal(await stops(page), before + 2);
  await page.goBack();
  await see(page, "#title", "Start");
  await page.goBack();
  await see(page, "#title", "Count quantities");
});
