// What a diff shows, and keeping the reader's place in it.
import assert from "node:assert/strict";
import { test } from "node:test";

import { browser, choose, firstInSight, gone, openFile, press, scroll, see, settled, shoot, texts } from "./browser.js";
import { Site, numbered } from "./site.js";

test("shows changes of whitespace, line endings, encoding and mode", async (t) => {
  const site = new Site(t).wired();
  const before = { "space.py": "if a:\n    b = 1\nc = 2\n", endings: "a\nb\n", mixed: "a\r\nb\nc\n", hidden: "ab\n" };
  site.write({ ...before, bom: "a\n", latin: "café\n", last: "a\nb\n", mode: "a\n" });
  site.fp("anchor");
  site.run("chmod", ["755", "mode"]);
  site.write({
    "space.py": "if a:\n\tb = 1\nc = 2  \n",
    endings: "a\r\nb\r\n",
    mixed: "a\nb\nc\r\n",
    hidden: "a\u200bb\n",
    bom: "\ufeffa\n",
    latin: Buffer.from("café\n", "latin1"),
    last: "a\nb",
  });
  site.fp("anchor", "-m", "Change what is hard to see");
  const page = await site.open(browser);
  for (const [name, ...sign] of [
    ["endings", "#file-remarks", "LF → CRLF"],
    ["mixed", ".stand-in", "<CRLF>"],
    ["hidden", ".stand-in", "<U+200B>"],
    ["bom", "#file-remarks", "with BOM"],
    ["latin", ".stand-in", "<E9>"],
    ["last", ".side-1", "No newline"],
    ["mode", "#file-remarks", "755"],
    ["space.py", ".is-added .stand-in", "→"],
  ]) {
    await openFile(page, name);
    await see(page, ...sign);
  }
  await see(page, ".is-added .stand-in", "··");
  await shoot(page, "whitespace");
});

test("has syntax colours and changed words that can be read on every tint", async (t) => {
  const page = await new Site(t).withHistory().open(browser);
  await see(page, ".is-added .syntax-keyword", "return");
  await see(page, ".is-added .syntax-comment", "Prices are in cents");
  await see(page, ".is-added mark", "quantity");
  const contrasts = (diff) => {
    const style = (part) => globalThis.getComputedStyle(part);
    const luminance = (colour) => {
      const parts = colour.match(/\d+/g).map((part) => part / 255);
      const [r, g, b] = parts.map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const looks = ["comment", "string", "constant", "keyword", "name"].map((name) => `syntax-${name}`);
    return ["added", "removed"].flatMap((role) =>
      ["", "stand-in", ...looks].flatMap((className) => {
        const line = diff.querySelector(`code.is-${role}`);
        const mark = line.appendChild(Object.assign(diff.ownerDocument.createElement("mark"), { className }));
        return [line, mark].map((ground) => {
          const [ink, tint] = [style(mark).color, style(ground).backgroundColor].map(luminance);
          return [`${className} on ${role} ${ground.tagName}`, Math.max(ink / tint, tint / ink)];
        });
      }),
    );
  };
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    for (const [what, contrast] of await page.locator("#diff").evaluate(contrasts)) {
      assert.ok(contrast >= 4.5, `${colorScheme}: ${what} has ${contrast}`);
    }
  }
});

test("counts all lines of a diff that is cut, and draws only those in sight", async (t) => {
  const site = new Site(t);
  site.write({ big: numbered(30_000, "old") });
  site.fp("anchor");
  site.turn("Rewrite it", { big: numbered(60_000, "new") });
  const page = await site.open(browser);
  await see(page, "#file-name", "+60,000-30,000");
  await see(page, "#file-remarks", "Only the first");
  await page.locator("#diff").press("End");
  await see(page, "#diff .hunk", "fp diff");
  assert.ok((await page.locator(".line").count()) < 5000);
  await shoot(page, "cut");
});

test("End reaches the last of many lines that wrap", async (t) => {
  const site = new Site(t);
  site.write({ wide: numbered(450, "word ".repeat(60)) });
  site.fp("anchor");
  const page = await site.open(browser);
  await see(page, "#file-name", "+450");
  await page.locator("#diff").press("End");
  const [last, pane] = await Promise.all(
    [page.locator(".line", { hasText: "450" }), page.locator("#diff")].map((part) => part.boundingBox()),
  );
  assert.ok(last.y > pane.y && last.y + last.height <= pane.y + pane.height);
});

test("follows edits to the workspace, and keeps the file and the place in it", async (t) => {
  const site = new Site(t);
  site.write({ "m.txt": "start\n" });
  site.fp("anchor");
  site.write({ "m.txt": numbered(600) });
  const page = await site.open(browser, { fragment: "#at=workspace" });
  await see(page, "#file-name", "+600");
  await scroll(page, "#diff", 6007);
  await see(page, "#diff", "line 305");
  const place = await firstInSight(page, "#diff", "code.is-added");
  site.write({ "a.txt": "sorts first\n", "m.txt": numbered(150, "above") + numbered(600) });
  await see(page, "#file-count", "2 files");
  await see(page, "#file-name", "m.txt+750");
  assert.deepEqual(await firstInSight(page, "#diff", "code.is-added"), place);
  await page.setViewportSize({ width: 900, height: 760 });
  await gone(page, ".side-by-side");
  assert.deepEqual(await firstInSight(page, "#diff", "code.is-added"), place);

  await press(page, "Dismiss");
  site.write({ "a.txt": null, "m.txt": "start\n" });
  await see(page, "#diff", "No file differs.");
  await choose(page, /\d\d:\d\d/);
  await press(page, "What a timetravel would do");
  await see(page, "#diff", "No file differs.");
  site.write({ "m.txt": "other\n" });
  await see(page, ".is-removed", "other");
});

test("a reader stays put when a turn is sealed, is told of it, and can go there", async (t) => {
  const site = new Site(t).wired();
  site.fp("anchor");
  for (let turn = 1; turn <= 30; turn++) {
    site.write({ "log.txt": numbered(300, `turn${turn}`) });
    site.fp("anchor", "-m", `Work ${turn}`);
  }
  const page = await site.open(browser);
  await see(page, "#diff", "turn30 1");
  await scroll(page, "#diff", 2010);
  await scroll(page, "#rows", 1000);
  await see(page, ".row", /^Work 2[a-z]/);
  await see(page, "#diff", "turn30 105");
  const places = async () => [await firstInSight(page, "#diff", "code"), await firstInSight(page, "#rows", ".title")];
  const before = await places();
  const asked = [];
  page.on("request", (request) => request.postDataJSON()?.call === "rows" && asked.push(request.postDataJSON().most));
  site.turn("Add a licence", { LICENSE: "Apache\n" });
  await see(page, "#news", "Add a licence");
  await see(page, "#rows-32");
  await settled(page);
  assert.deepEqual(await places(), before);
  assert.deepEqual(await texts(page, "#title"), ["Work 30"]);
  assert.ok(Math.max(...asked) < 40);
  await shoot(page, "news");
  await press(page, "Show it");
  await see(page, "#diff", "Apache");
  await see(page, ".row[aria-selected=true]", "Add a licence");
  await gone(page, "#news .notice");
});
