// A narrow window, and the keyboard alone.
import assert from "node:assert/strict";
import { test } from "node:test";

import { browser, choose, gone, openFile, press, see, settled, shoot, type } from "./browser.js";
import { CART, Site } from "./site.js";

/** The controls and texts that stick out of the window or of their row, or that something covers. */
const outOfReach = (page) =>
  page.locator("body").evaluate((body) => {
    const page = body.ownerDocument;
    const scope = page.querySelector("dialog[open]") ?? body;
    const parts = scope.querySelectorAll("button, input, h1, h2, h3, p, dd, .line code, .file");
    const isOut = (part) => {
      part.scrollIntoView({ block: "center" });
      const { left, right, top, height } = part.getBoundingClientRect();
      if (height === 0 || right === left) return false;
      const hit = page.elementFromPoint(right - 3, top + height / 2);
      const isCovered = part.tagName === "BUTTON" && !part.contains(hit);
      return left < 0 || right > body.clientWidth || part.scrollWidth > part.clientWidth + 1 || isCovered;
    };
    return [...parts].filter(isOut).map((part) => part.outerHTML);
  });

for (const [width, height, colorScheme] of [
  [360, 640, "light"],
  [600, 900, "dark"],
  [870, 420, "light"],
]) {
  test(`everything can be reached and read in ${width} by ${height}`, async (t) => {
    const site = new Site(t).withHistory();
    const path = `src/${"deep/".repeat(8)}${"long".repeat(12)}.js`;
    site.turn(`Handle ${"verylong".repeat(8)} names`, { [path]: `${"x".repeat(300)}\n` }, { "src/cart.js": CART });
    const page = await site.open(browser, { viewport: { width, height }, colorScheme });
    await see(page, "#diff", "item.quantity");
    await shoot(page, `narrow-${width}`);
    assert.equal(await page.locator(".side-by-side").count(), 0);
    assert.deepEqual(await outOfReach(page), []);
    await shoot(page, `narrow-${width}-diff`);
    await openFile(page, "longlong");
    assert.deepEqual(await outOfReach(page), []);
    await press(page, "Keys");
    assert.deepEqual(await outOfReach(page), []);
    await press(page, "Close");
    await choose(page, "Explain how");
    await press(page, "Timetravel here…");
    await see(page, "dialog", "longlong");
    await shoot(page, `narrow-${width}-dialog`);
    assert.deepEqual(await outOfReach(page), []);
  });
}

test("the keys compare, open steps, search and go between panes", async (t) => {
  const site = new Site(t).wired().withHistory();
  const page = await site.open(browser);
  await see(page, "#diff", "item.quantity");
  await type(page, "?");
  await see(page, "#keys", "Swap from and to");
  await shoot(page, "keys");
  await type(page, "Escape", "s");
  await see(page, ".row.step", "step 2");
  await type(page, "j");
  await see(page, "#title", "step 2");
  await type(page, "s");
  await gone(page, ".row.step");
  await type(page, "m");
  await see(page, "#modes", "Now choose the row");
  await type(page, "End");
  await see(page, "#title", `From ${site.id("@")} to ${site.id("@~3")}`);
  await type(page, "x");
  await see(page, "#title", `From ${site.id("@~3")} to ${site.id("@")}`);
  await type(page, "Escape");
  await see(page, "#title", "Count quantities");
  await type(page, "Enter", "ArrowDown");
  await see(page, "#file-name", "cart.test.js");
  await type(page, "[", "Enter");
  await see(page, "#diff:focus-visible", "item.quantity");
  await type(page, "Escape", "Escape", "S");
  await see(page, "#title", "session s1");
  await type(page, "/", ..."class", "Enter");
  await see(page, "#title", "Rewrite the cart");
  await type(page, "Escape", "v", "@");
  await see(page, "nav:has(#all:checked) #rows:focus-visible [aria-selected=true]", "Count quantities");
});

test("the focus survives redraws and dialogs, and Tab reaches every control", async (t) => {
  const site = new Site(t).wired().withHistory();
  const changed = site.read("src/cart.js");
  const page = await site.open(browser);
  await see(page, "#diff", "item.quantity");
  await type(page, "Tab", "Enter");
  await see(page, ".row.step", "step 2");
  await see(page, ".row button:focus-visible[aria-pressed=true]", "2 steps");
  await type(page, "Tab");
  site.turn("Add a licence", { LICENSE: "Apache\n" });
  await see(page, ".row", "Add a licence");
  await see(page, ".row[aria-selected=true] button:focus-visible", "from");

  await type(page, "n", "n", "n", "N");
  const onHunk = () => see(page, ".line:has(button:focus-visible)", "item.quantity");
  await onHunk();
  await shoot(page, "focus");
  await type(page, "Enter");
  await see(page, "#dialog button:focus-visible", "Cancel");
  await type(page, "Tab", "Enter");
  await see(page, "#dialog button:focus-visible", "Close");
  assert.equal(site.read("src/cart.js"), changed.replace(" * item.quantity", ""));
  await type(page, "Escape");
  await see(page, "#way-back button", "Return");
  await onHunk();
  await type(page, "u");
  await see(page, "#dialog button:focus-visible", "Cancel");
  await type(page, "Tab", "Enter");
  await see(page, "#dialog button:focus-visible", "Close");
  assert.equal(site.read("src/cart.js"), changed);
  await type(page, "Enter");
  await onHunk();

  await settled(page);
  const reached = new Set();
  const nameOf = (part) => part.id || part.dataset.name;
  for (let presses = 0; presses < 40; presses++) {
    await page.keyboard.press("Tab");
    for (const focused of await page.locator(":focus-visible").all()) reached.add(await focused.evaluate(nameOf));
  }
  const controls = await page.locator("button:visible:not([tabindex='-1']), input:visible, [tabindex='0']").all();
  for (const control of controls) assert.ok(reached.has(await control.evaluate(nameOf)), await control.textContent());
});
