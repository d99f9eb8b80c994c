// A real VS Code (code-server, in Chromium) with the packaged extension and a throwaway home.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

const TIMEOUT_MS = 90_000;
const extension = resolve(import.meta.dirname, "..");
const { version } = JSON.parse(fs.readFileSync(join(extension, "package.json")));

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.tree.enableStickyScroll": false,
  "breadcrumbs.enabled": false,
  "chat.disableAIFeatures": true,
  "diffEditor.useInlineViewWhenSpaceIsLimited": false,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
};

/** Retries an assertion until it holds. */
export async function eventually(check) {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(100);
    }
  }
}

export class Rig {
  scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "fp-vscode-")));
  home = join(this.scratch, "home");
  binary = join(extension, "bin/fp");
  // code-server's launcher takes the first Node on PATH, and needs its own.
  env = {
    HOME: this.home,
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    PATH: `${process.env.CODE_SERVER_PREFIX}/bin:/usr/bin:/bin`,
  };

  async start() {
    fs.mkdirSync(this.home, { recursive: true });
    write(this.scratch, { "data/User/settings.json": JSON.stringify(SETTINGS) });
    const env = { ...this.env, EXTENSIONS_GALLERY: "{}" };
    const folders = [
      "--user-data-dir",
      join(this.scratch, "data"),
      "--extensions-dir",
      join(this.scratch, "extensions"),
    ];
    const vsix = join(extension, `flashpoint-${process.platform}-${process.arch}-${version}.vsix`);
    execFileSync("code-server", [...folders, "--install-extension", vsix], { env });

    const flags = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"];
    this.server = spawn("code-server", [...folders, ...flags], {
      env,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    for await (const line of createInterface(this.server.stdout)) {
      this.address = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(line)?.[1];
      if (this.address) break;
    }
    this.server.stdout.resume();

    this.browser = await chromium.launch({
      executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
      args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1400, height: 800 } });
    this.page.setDefaultTimeout(TIMEOUT_MS);
  }

  async stop() {
    await this.browser?.close();
    if (this.server?.exitCode === null) {
      process.kill(-this.server.pid, "SIGKILL");
      await once(this.server, "exit");
    }
    fs.rmSync(this.scratch, { recursive: true, maxRetries: 10 });
  }

  /** `kind` is "folder" or "workspace". */
  async open(kind, path) {
    // Now and then code-server opens a workspace file with none of its folders.
    await eventually(async () => {
      await this.page.goto(`${this.address}/?${kind}=${encodeURIComponent(path)}`);
      await this.page
        .locator(".explorer-folders-view .monaco-list-row")
        .first()
        .waitFor({ timeout: TIMEOUT_MS / 3 });
    });
    await this.page.locator('.activitybar a.action-label[aria-label^="Flashpoint"]').click();
  }

  async trust() {
    await this.button("Manage Workspace Trust").click();
    await this.page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: /^Trust/ })
      .first()
      .click();
    await this.button("Manage Workspace Trust").waitFor({ state: "hidden" });
    await this.closeEditors();
  }

  async widenSidebar() {
    const { x, width } = await this.page.locator(".part.sidebar").boundingBox();
    await this.page.mouse.move(x + width, 500);
    await this.page.mouse.down();
    await this.page.mouse.move(x + 420, 500);
    await this.page.mouse.up();
  }

  /** Sets the settings that a workspace cannot. */
  setMachineSettings(settings) {
    write(this.scratch, { "data/Machine/settings.json": JSON.stringify(settings) });
  }

  screenshot(name) {
    return this.page.screenshot({ path: join(extension, "out/screenshots", `${name}.png`), animations: "disabled" });
  }

  get rows() {
    return this.page.locator(".sidebar").getByRole("treeitem");
  }

  row(label) {
    return this.rows.filter({ has: this.page.locator(".label-name").getByText(label, { exact: true }) });
  }

  /** The rows in sight, each as its label indented by its depth. */
  outline() {
    return this.rows.evaluateAll((rows) =>
      rows
        .sort((a, b) => a.dataset.index - b.dataset.index)
        .map((row) => "  ".repeat(row.ariaLevel - 1) + row.querySelector(".label-name").textContent),
    );
  }

  async expand(label) {
    const row = this.row(label).first();
    await eventually(async () => {
      if ((await row.getAttribute("aria-expanded")) === "true") return;
      await row.locator(".monaco-tl-twistie").click();
      await row.and(this.page.locator('[aria-expanded="true"]')).waitFor({ timeout: 3000 });
    });
  }

  /** A redraw or an editor taking the focus closes a menu, so opening it is retried. */
  async menu(row, title) {
    await eventually(async () => {
      await row.click({ button: "right" });
      const item = this.page.getByRole("menuitem", { name: title, exact: true });
      await item.hover({ timeout: 3000 });
      await item.press("Enter", { timeout: 3000 });
    });
  }

  get input() {
    return this.page.locator(".quick-input-widget .quick-input-box input");
  }

  choice(text) {
    return this.page.locator(".quick-input-list .monaco-list-row", { hasText: text }).first();
  }

  async palette(title) {
    await eventually(async () => {
      await this.page.keyboard.press("F1");
      await this.input.fill(`>${title}`, { timeout: 3000 });
      await this.choice(title).click({ timeout: 5000 });
    });
  }

  async closeEditors() {
    await this.palette("View: Close All Editors");
    await this.page.locator(".tab").first().waitFor({ state: "hidden" });
  }

  button(name) {
    return this.page.locator(".sidebar").getByRole("button", { name, exact: true });
  }

  toast(text) {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  dialog(text) {
    return this.page.locator(".monaco-dialog-box", { hasText: text });
  }

  async answer(text, name) {
    await this.dialog(text).getByRole("button", { name, exact: true }).click();
    await this.dialog(text).waitFor({ state: "hidden" });
  }

  /** The text on one side of the open diffs: "original" or "modified". */
  async diffText(side) {
    const lines = await this.page.locator(`.editor.${side} .view-lines > .view-line`).allTextContents();
    return lines.join("\n").replaceAll("\u00a0", " ");
  }
}

/** Writes files under `folder`; null deletes one. */
export function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = join(folder, name);
    fs.mkdirSync(dirname(file), { recursive: true });
    if (content === null) fs.rmSync(file);
    else fs.writeFileSync(file, content);
  }
}

/** A project, worked on from outside the editor. */
export class Folder {
  constructor(rig, name, files) {
    this.rig = rig;
    this.path = join(rig.home, name);
    this.write(files);
  }

  write(files) {
    write(this.path, files);
  }

  read(name) {
    const file = join(this.path, name);
    return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : null;
  }

  run(program, args, input) {
    return execFileSync(program, args, { cwd: this.path, env: this.rig.env, input, encoding: "utf8", stdio: "pipe" });
  }

  fp(...args) {
    return this.run(this.rig.binary, args);
  }

  git(...args) {
    return this.run("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args]);
  }

  commit(subject) {
    this.git("add", "--all");
    this.git("commit", "-m", subject);
  }

  /** Fires the hook that setup wrote, as Claude Code would. */
  hook(event, fields) {
    const { hooks } = JSON.parse(fs.readFileSync(join(this.rig.home, ".claude/settings.json")));
    const payload = { session_id: "first-session", cwd: this.path, hook_event_name: event, ...fields };
    this.run("sh", ["-c", hooks[event][0].hooks[0].command], JSON.stringify(payload));
  }

  turn(prompt, files) {
    this.hook("UserPromptSubmit", { prompt });
    this.write(files);
    this.hook("Stop");
  }
}
