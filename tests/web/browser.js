// Chromium, and the things that a person does in it.
import { execFileSync } from "node:child_process";
import { after } from "node:test";

import { chromium } from "playwright-core";

export const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"],
});
after(() => browser.close());

export const see = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
export const gone = (page, selector, hasText) =>
  page.locator(selector, { hasText }).first().waitFor({ state: "hidden" });
export const texts = (page, selector) => page.locator(selector).allTextContents();
export const row = (page, title) => page.locator(".row", { has: page.locator(".title", { hasText: title }) });
export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const shoot = (page, name) => page.screenshot({ path: `screenshots/${name}.png` });

/** Waits until all that is on the page belongs to the latest choice. */
export const settled = (page) => page.locator("body:not([inert]):not(:has([aria-busy])) #title:not(:empty)").waitFor();

export async function choose(page, title) {
  await row(page, title).locator(".title").click();
  await see(page, "#title", title);
  await settled(page);
}

export async function openFile(page, name) {
  await page.locator(".file", { hasText: name }).click();
  await see(page, "#file-name", name);
  await settled(page);
}

export async function pick(page, title, side) {
  await row(page, title).hover();
  await row(page, title).getByRole("button", { name: side, exact: true }).click();
}

/** Agrees to the preview, and waits for the report of what was done. */
export async function confirm(page) {
  await page.locator("#dialog[open] .primary").click();
  await see(page, "#dialog[open] button", /^Return$/);
}

/** Presses keys as someone does who looks at what each has done. */
export async function type(page, ...keys) {
  for (const key of keys) {
    await settled(page);
    await page.keyboard.press(key);
  }
}

/** Keeps the calls named `name` from the server until the function that this gives is called. */
export async function holdCalls(page, name) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route("**/api", async (route) => {
    if (route.request().postDataJSON().call === name) await released;
    await route.fallback();
  });
  return release;
}

/** Fails the calls named `name` until the function that this gives is called. */
export async function failCalls(page, name) {
  const handle = (route) =>
    route.request().postDataJSON().call === name
      ? route.fulfill({ status: 400, body: `No ${name}.` })
      : route.fallback();
  await page.route("**/api", handle);
  return () => page.unroute("**/api", handle);
}

/** The text of the first of `selector` that is in sight in the pane, and how far from the pane's top it is. */
export const firstInSight = (page, pane, selector) =>
  page.locator(pane).evaluate((box, selector) => {
    const { top } = box.getBoundingClientRect();
    const first = [...box.querySelectorAll(selector)].find((part) => part.getBoundingClientRect().bottom > top + 4);
    return [first.textContent, Math.round(first.getBoundingClientRect().top - top)];
  }, selector);

export const scroll = (page, pane, top) => page.locator(pane).evaluate((box, top) => box.scrollTo(0, top), top);
