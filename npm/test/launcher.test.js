// The packed tarball, installed outside the checkout, against a release server on loopback.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";

const repository = resolve(import.meta.dirname, "../..");
const native = resolve(repository, process.env.CARGO_TARGET_DIR ?? "target", "debug/fp");
const { version } = JSON.parse(fs.readFileSync(join(repository, "npm/package.json")));
const asset = `fp-${process.platform}-${process.arch}`;
const assetPath = `/v${version}/${asset}`;
const nativeBytes = fs.readFileSync(native);

const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "fp npm ")));
after(() => fs.rmSync(scratch, { recursive: true }));

/** Packs a copy of the package as a release does, and installs it with no scripts. */
function packAndInstall() {
  const copy = join(scratch, "checkout");
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  for (const file of execFileSync("git", listing, { cwd: repository, encoding: "utf8" }).split("\0")) {
    if (file && fs.existsSync(join(repository, file))) fs.cpSync(join(repository, file), join(copy, file));
  }
  const checksum = createHash("sha256").update(nativeBytes).digest("hex");
  fs.writeFileSync(join(copy, "npm/SHA256SUMS"), `${"0".repeat(64)}  fp-other\n${checksum}  ${asset}\n`);
  execFileSync("npm", ["pack", "--silent", "--pack-destination", scratch], { cwd: join(copy, "npm") });

  const prefix = join(scratch, "prefix");
  const tarball = join(scratch, `manfad99-flashpoint-${version}.tgz`);
  const flags = ["--global", "--prefix", prefix, "--ignore-scripts", "--prefer-offline", "--silent"];
  execFileSync("npm", ["install", ...flags, tarball], { cwd: scratch });
  return { bin: join(prefix, "bin"), installed: join(prefix, "lib/node_modules/@manfad99/flashpoint") };
}
const { bin, installed } = packAndInstall();

async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A user with an empty home, nothing but Node on PATH, and a release server of their own. */
async function newUser(t, respond = (response) => response.end(nativeBytes)) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    // GitHub answers with a redirect too.
    if (request.url === assetPath) response.writeHead(302, { location: "/blob" }).end();
    else respond(response);
  });
  const home = fs.mkdtempSync(join(scratch, "home-"));
  const [tools, project] = ["tools", "project"].map((name) => join(home, name));
  for (const folder of [tools, project]) fs.mkdirSync(folder);
  fs.symlinkSync(process.execPath, join(tools, "node"));
  const env = { HOME: home, PATH: tools, SHELL: "/bin/bash", FP_RELEASES_URL: `${await listen(t, server)}/` };

  const start = (args, name = "fp") => spawn(join(bin, name), args, { cwd: project, env });
  async function fp(args, { name, stdin } = {}) {
    const child = start(args, name);
    child.stdin.end(stdin);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { stdout, stderr, code };
  }
  function script(name, body) {
    fs.writeFileSync(join(tools, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    return join(tools, name);
  }
  const cached = () =>
    fs.readdirSync(join(home, ".cache/flashpoint", `${version}-${process.platform}-${process.arch}`));
  return { home, project, env, requests, server, start, fp, script, cached };
}

const notFound = (response) => response.writeHead(404).end();

test("downloads once, then seals and restores under all three names", async (t) => {
  const user = await newUser(t);
  const file = join(user.project, "notes.txt");
  fs.writeFileSync(file, "first\n");
  const first = await user.fp(["anchor", "-m", "first", "--json"]);
  assert.equal(JSON.parse(first.stdout).sealed, true);
  assert.match(first.stderr, /^Downloading http:\/\/127\.0\.0\.1/);

  fs.writeFileSync(file, "second\n");
  assert.equal((await user.fp(["anchor"], { name: "flashpoint" })).code, 0);
  assert.equal((await user.fp(["timetravel", "first", "--yes"], { name: "flashp" })).code, 0);
  assert.equal(fs.readFileSync(file, "utf8"), "first\n");
  assert.deepEqual(user.requests, [assetPath, "/blob"]);
});

test("setup leaves hooks that call the native copy", async (t) => {
  const user = await newUser(t);
  assert.equal((await user.fp(["setup", "--agents", "claude-code", "--yes"])).code, 0);
  const copy = join(user.home, ".local/bin/fp");
  assert.ok(fs.readFileSync(copy).equals(nativeBytes));

  // The hook has to outlive Node and every cache.
  fs.rmSync(join(user.home, ".cache"), { recursive: true });
  const { hooks } = JSON.parse(fs.readFileSync(join(user.home, ".claude/settings.json")));
  const { command } = hooks.Stop[0].hooks[0];
  assert.ok(command.includes(copy), command);
  fs.writeFileSync(join(user.project, "made.txt"), "by the agent\n");
  const options = { cwd: user.project, env: { HOME: user.home, PATH: "" }, encoding: "utf8" };
  const input = JSON.stringify({ session_id: "s", cwd: user.project, hook_event_name: "Stop" });
  execFileSync("/bin/sh", ["-c", command], { ...options, input });
  assert.equal(execFileSync(copy, ["_files", "@"], options), "A\tmade.txt\n");
});

test("first runs can race", async (t) => {
  const user = await newUser(t);
  const runs = await Promise.all([1, 2, 3, 4].map(() => user.fp(["--version"])));
  assert.deepEqual(
    runs.map((run) => run.stdout),
    Array(4).fill(`fp ${version}\n`),
  );
  assert.deepEqual(user.cached(), ["fp"]);
});

for (const [name, respond, message] of [
  ["a wrong checksum", (response) => response.end("#!/bin/sh\necho ran\n"), /wrong checksum/],
  ["a server error", (response) => response.writeHead(503).end(), /answered 503/],
  ["a dropped connection", (response) => response.write("half", () => response.destroy()), /Could not download/],
  ["no release and no cargo", notFound, /Error: There is no released fp .* cargo is not installed/],
]) {
  test(`${name} runs nothing and caches nothing`, async (t) => {
    const user = await newUser(t, respond);
    const { stdout, stderr, code } = await user.fp(["--version"]);
    assert.match(stderr, message);
    assert.match(stderr, /\nHint: /);
    assert.deepEqual({ stdout, code, cached: user.cached() }, { stdout: "", code: 1, cached: [] });
  });
}

test("downloads through a proxy", async (t) => {
  const user = await newUser(t);
  let tunnels = 0;
  const proxy = createServer().on("connect", (_request, client) => {
    tunnels += 1;
    const upstream = connect(user.server.address().port, "127.0.0.1");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    for (const socket of [client, upstream]) socket.on("error", () => socket.destroy());
    client.pipe(upstream).pipe(client);
  });
  user.env.HTTP_PROXY = await listen(t, proxy);
  assert.equal((await user.fp(["--version"])).stdout, `fp ${version}\n`);
  assert.ok(tunnels > 0);
});

test("with no release, cargo builds the shipped sources and keeps off stdout", async (t) => {
  const user = await newUser(t, notFound);
  user.script(
    "cargo",
    `[ "$1 $2 $3" = "build --release --locked" ] && [ -f Cargo.lock ] && [ -f src/main.rs ] || exit 9
     echo Compiling; /bin/mkdir -p "$5/release"; /bin/cp "${native}" "$5/release/fp"`,
  );
  const { stdout, stderr } = await user.fp(["--version"]);
  assert.equal(stdout, `fp ${version}\n`);
  assert.match(stderr, /Compiling/);
  assert.deepEqual(user.cached(), ["fp"]);
});

test("a failed build says what it needs", async (t) => {
  const user = await newUser(t, notFound);
  user.script("cargo", "exit 101");
  assert.match((await user.fp(["--version"])).stderr, /Error: cargo could not build fp.*\nHint: /);
  assert.deepEqual(user.cached(), []);
});

test("the package holds every file that went into the binary", () => {
  const [, ...inputs] = fs
    .readFileSync(`${native}.d`, "utf8")
    .trim()
    .split(/(?<!\\) /);
  const root = dirname(dirname(inputs.find((input) => input.endsWith("src/main.rs"))));
  const missing = inputs.filter((input) => !fs.existsSync(join(installed, "crate", relative(root, input))));
  assert.deepEqual(missing, []);
});

test("FP_BINARY gets the arguments and stdio, and its exit code comes back", async (t) => {
  const user = await newUser(t);
  user.env.FP_BINARY = user.script("other", 'read -r line; echo "$line"; printf "<%s>" "$@" >&2; exit 7');
  const result = await user.fp(["a b", "", "$HOME"], { stdin: "payload\n" });
  assert.deepEqual(result, { stdout: "payload\n", stderr: "<a b><><$HOME>", code: 7 });
  assert.deepEqual(user.requests, []);
});

test("an FP_BINARY that is missing, or is the launcher, is named", async (t) => {
  const user = await newUser(t);
  for (const binary of [join(user.home, "missing"), join(bin, "flashp")]) {
    user.env.FP_BINARY = binary;
    const { stderr, code } = await user.fp(["--version"]);
    assert.match(stderr, /^Error: .*\nHint: /);
    assert.match(stderr, /FP_BINARY/);
    assert.equal(code, 1);
  }
});

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  test(`${signal} reaches fp, and the launcher ends as fp does`, async (t) => {
    const user = await newUser(t);
    for (const [trap, ending] of [
      [`trap 'exit 5' ${signal.slice(3)}`, [5, null]],
      ["", [null, signal]],
    ]) {
      user.env.FP_BINARY = user.script("other", `${trap}\necho ready; while :; do /bin/sleep 0.05; done`);
      const child = user.start([]);
      await once(child.stdout, "data");
      child.kill(signal);
      assert.deepEqual(await once(child, "exit"), ending);
    }
  });
}
