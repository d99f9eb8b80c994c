import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";

import { Site, numbered } from "./site.js";

test("serves every module of the page, and has the browser ask for all at once", async (t) => {
  const url = await new Site(t).serve();
  const html = await (await fetch(url)).text();
  const modules = fs.readdirSync("../../src/web/page").filter((name) => name.endsWith(".js"));
  assert.deepEqual(html.match(/\w+\.js(?=")/g).sort(), modules.sort());
  for (const name of modules) assert.match(await (await fetch(new URL(name, url))).text(), /^\/\/ /, name);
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

test("one tab's search does not end another's", async (t) => {
  const site = new Site(t).withHistory();
  site.turn("Bulk", Object.fromEntries([...Array(40).keys()].map((n) => [`bulk/${n}`, numbered(20_000, `${n}`)])));
  const url = await site.serve();
  const isSearching = async (search) => {
    const call = { call: "rows", tab: search, scope: { all: false, search, open: [] }, start: 0, most: 10 };
    const options = { method: "POST", headers: { origin: url.origin }, body: JSON.stringify(call) };
    return (await (await fetch(new URL("api", url), options)).json()).isSearching;
  };
  let rounds = 0;
  while ((await isSearching("19998")) + (await isSearching("19999"))) assert.ok(++rounds < 500);
});
