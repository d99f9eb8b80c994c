// A small shop's history in an empty home, served by `fp web` to a page in Chromium.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

assert.ok(process.env.FP, "Run this through scripts/test-web.");

export const CART = `export function total(items) {
  let sum = 0;
  for (const item of items) {
    sum += item.price;
  }
  return sum;
}

export function isEmpty(items) {
  return items.length === 0;
}
`;

/** `count` lines that all differ. */
export const numbered = (count, word = "line") =>
  Array.from({ length: count }, (_, n) => `${word} ${n + 1}\n`).join("");

export class Site {
  constructor(t) {
    this.session = "s1";
    this.top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "fp-web-")));
    this.project = join(this.top, "shop");
    this.options = { cwd: this.project, env: { HOME: join(this.top, "home"), PATH: process.env.PATH } };
    for (const folder of [this.project, this.options.env.HOME]) fs.mkdirSync(folder);
    t.after(async () => {
      await this.page?.close();
      await this.stop();
      fs.rmSync(this.top, { recursive: true, force: true, maxRetries: 10 });
      assert.deepEqual(this.troubles ?? [], []);
    });
  }

  run(program, args, input) {
    return execFileSync(program, args, { ...this.options, input, encoding: "utf8", stdio: "pipe" });
  }

  fp(...args) {
    return this.run(process.env.FP, args);
  }

  hook(phase, fields) {
    const payload = JSON.stringify({ cwd: this.project, session_id: this.session, ...fields });
    this.run(process.env.FP, ["hook", "--speedster", "claude-code", "--phase", phase], payload);
  }

  /** Each of `steps` is the files that one tool call writes. */
  turn(prompt, ...steps) {
    this.hook("pre", { prompt });
    for (const files of steps) {
      this.write(files);
      const tool = { tool_name: "Write", tool_input: { file_path: join(this.project, Object.keys(files)[0]) } };
      if (steps.length > 1) this.hook("step", tool);
    }
    this.hook("post");
  }

  /** A content of null deletes the file. */
  write(files) {
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(this.project, path)), { recursive: true });
      if (content === null) fs.rmSync(join(this.project, path));
      else fs.writeFileSync(join(this.project, path), content);
    }
  }

  read(path) {
    return fs.readFileSync(join(this.project, path), "utf8");
  }

  has(path) {
    return fs.existsSync(join(this.project, path));
  }

  /** The id of the anchor or step that `name` names. */
  id(name) {
    return JSON.parse(this.fp("show", name, "--json")).anchor.id;
  }

  /** Wires an agent in this site's own home, so that the page has no trouble to tell of. */
  wired() {
    fs.mkdirSync(join(this.options.env.HOME, ".claude"));
    this.fp("setup", "--yes");
    return this;
  }

  /** Two timelines, of which the second is current. */
  withHistory() {
    this.write({ "src/cart.js": CART, "README.md": "# Shop\n" });
    this.run("git", ["init", "-qb", "main"]);
    this.run("git", ["add", "."]);
    this.run("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Add the cart"]);
    this.fp("anchor", "-m", "Start");
    this.turn("Add a checkout page", { "src/checkout.js": "export const steps = [];\n" });
    this.turn("Rewrite the cart as a class", { "src/cart.js": "export class Cart {}\n" });
    this.fp("timetravel", "@-", "--yes");
    this.turn("Explain how to run the shop", { "README.md": "# Shop\n\nRun `npm start`.\n" });
    const cart = CART.replace("(items)", "(items, discount = 0)")
      .replace("item.price", "item.price * item.quantity")
      .replace("  return sum;", "  // Prices are in cents.\n  return Math.round(sum * (1 - discount));");
    this.turn(
      "Count quantities and discounts\nRound to whole cents, and add a test.",
      { "src/cart.js": cart },
      { "test/cart.test.js": "assert.equal(total([]), 0);\n" },
    );
    return this;
  }

  async serve() {
    const stdio = ["ignore", "pipe", "ignore"];
    this.server = spawn(process.env.FP, ["web", "--no-open"], { ...this.options, stdio });
    [this.url] = await once(createInterface(this.server.stdout), "line");
    return new URL(this.url);
  }

  async stop() {
    if (this.server?.kill()) await once(this.server, "exit");
  }

  /** The test fails if the page throws, breaks its policy or asks for anything from elsewhere. */
  async open(browser, { fragment = "", ...options } = {}) {
    await this.serve();
    const page = (this.page = await browser.newPage({ viewport: { width: 1400, height: 760 }, ...options }));
    page.setDefaultTimeout(60_000);
    this.troubles = [];
    page.on("pageerror", (error) => this.troubles.push(error.message));
    page.on("console", (message) => /policy|trusted/i.test(message.text()) && this.troubles.push(message.text()));
    page.on("request", (request) => request.url().startsWith(this.url) || this.troubles.push(request.url()));
    await page.goto(this.url + fragment);
    return page;
  }
}
