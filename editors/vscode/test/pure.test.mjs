// The parts that need no editor.

import assert from "node:assert/strict";
import { test } from "node:test";

import { align } from "../out/blame/align.js";
import { storyOf } from "../out/labels.js";
import { Listing } from "../out/projects/listing.js";
import { distinctName } from "../out/projects/names.js";
import { flowing, inert, inertLines } from "../out/text.js";
import { Runs } from "../out/view/runs.js";

test("a line is found among the saved ones, unless it is new or could be another", () => {
  const places = (shown, saved) =>
    align([...shown], [...saved])
      .map((place) => place ?? "?")
      .join("");
  assert.equal(places("a}b}", "a}b}"), "0123");
  assert.equal(places("Xa}Yb}Z", "a}b}"), "?01?23?");
  assert.equal(places("b}", "a}b}"), "23");
  assert.equal(places("abbc", "abc"), "0??2");
  assert.equal(places("abc", "abbc"), "0?3");
  assert.equal(places("X", ""), "?");
});

test("a run keeps its key as it grows at either end, and no two share one", () => {
  const runs = new Runs();
  const keys = (ids) =>
    runs
      .cut(
        ids.split(" ").map((id) => ({ id })),
        ({ id }) => id[0],
      )
      .map(({ key }) => key);
  const [a, b] = keys("a5 b4 b3");
  assert.deepEqual(keys("a6 a5 b4 b3 b2"), [a, b]);
  assert.equal(new Set(keys("a6 a5 b4 c9 b3 b2 a1")).size, 5);
});

test("a listing reads only what is shown, and drops none of it for new anchors", async () => {
  const history = Array.from({ length: 1000 }, (_, n) => ({ id: `${1000 - n}` }));
  const asked = [];
  const listing = new Listing(async ([, most, , after]) => {
    asked.push(Number(most));
    const rest = history.slice(history.findIndex(({ id }) => id === after) + 1);
    return { rows: rest.slice(0, most), left: rest.length - most };
  });
  await listing.showMore();
  history.unshift({ id: "1001" });
  listing.expire();
  const { rows, left } = await listing.page();
  assert.deepEqual([rows[0].id, rows.at(-1).id, left], ["1001", "801", 800]);
  assert.deepEqual(asked, [100, 100, 220]);
});

test("projects get as much of their path as tells them apart", () => {
  assert.equal(distinctName("/a/x/app", ["/a/y/web"]), "app");
  assert.equal(distinctName("/a/x/app", ["/b/x/app", "/a/y/app"]), "a/x/app");
  assert.equal(distinctName("/app", ["/x/app"]), "/app");
  assert.equal(distinctName("C:\\x\\app", ["C:\\y\\app"]), "x/app");
});

test("line breaks are readable, and other control characters are spelled out", () => {
  assert.equal(inert("a\r\n\nb\tc\u202e"), "a ⏎ b c\\u{202e}");
  assert.equal(inertLines("a\r\nb\u001b"), "a\nb\\u{1b}");
  assert.equal(flowing("One.\n  Two."), "One. Two.");
});

test("a turn's story has the kind and the text of each note", () => {
  const notes = [{ kind: "todo", text: "Add a test" }];
  assert.equal(storyOf({ name: null, title: "Fix", prompt: null, notes }), "Fix\n\ntodo: Add a test");
});
