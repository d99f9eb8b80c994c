// A story is a file of steps that share one window and build on each other.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { eventually } from "./rig.mjs";

/** Gives the function that adds a step. After one has failed, the rest are reported as skipped. */
export function story(rig, setUp) {
  before(setUp);
  after(() => rig.stop());
  let failed = false;
  return (name, body) =>
    test(name, async (t) => {
      if (failed) return t.skip("an earlier step failed");
      try {
        await body();
      } catch (error) {
        failed = true;
        await rig.screenshot(`failure-${name.replace(/\W+/g, "-").slice(0, 40)}`);
        throw error;
      }
    });
}

export const shows = (read, pattern) => eventually(async () => assert.match(await read(), pattern));
export const equals = (read, expected) => eventually(async () => assert.deepEqual(await read(), expected));
export const holds = (folder, name, content) => equals(() => folder.read(name), content);
