// A real VS Code (code-server, in Chromium) with the packaged extension and a throwaway home.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

import { write } from "./folder.mjs";

const TIMEOUT_MS = Number(process.env.FP_TEST_TIMEOUT_MS ?? 90_000);
const extension = resolve(import.meta.dirname, "..");
const { version } = JSON.parse(fs.readFileSync(join(extension, "package.json")));

const SETTINGS = {
  "workbench.startupEditor": "none",
  "window.autoDetectColorScheme": true,
  "workbench.preferredDarkColorTheme": "Dark Modern",
  "workbench.preferredLightColorTheme": "Light Modern",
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

  /** Wires Claude Code in the throwaway home, as Setup would. */
  wire() {
    fs.mkdirSync(join(this.home, ".claude"), { recursive: true });
    execFileSync(this.binary, ["setup", "--agents", "claude-code", "--yes"], {
      cwd: this.home,
      env: this.env,
      stdio: "pipe",
    });
  }

  async start({ isTrusting = true } = {}) {
    fs.mkdirSync(this.home, { recursive: true });
    const settings = { ...SETTINGS, "security.workspace.trust.enabled": !isTrusting };
    write(this.scratch, { "data/User/settings.json": JSON.stringify(settings) });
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
    this.page = await this.browser.newPage({ viewport: { width: 1400, height: 800 }, colorScheme: "dark" });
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
    await this.showView("Flashpoint");
  }

  /** Clicking the icon of the view in sight would close it. */
  async showView(name) {
    const tab = this.page.locator(".activitybar .action-item", { has: this.page.locator(`a[aria-label^="${name}"]`) });
    if ((await tab.getAttribute("aria-selected")) !== "true") await tab.click();
  }

  async reload() {
    const reloaded = this.page.waitForEvent("load");
    await this.palette("Developer: Reload Window");
    await reloaded;
    await this.rows.first().waitFor();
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
    await this.page.mouse.move(x + width, 300);
    await this.page.mouse.down();
    await this.page.mouse.move(x + 420, 300);
    await this.page.mouse.up();
  }

  /** Sets the settings that a workspace cannot. */
  setMachineSettings(settings) {
    write(this.scratch, { "data/Machine/settings.json": JSON.stringify(settings) });
  }

  /** Has the extension run fp through a script that notes each call. */
  spy() {
    const [script, calls] = [join(this.scratch, "fp"), join(this.scratch, "calls")];
    fs.writeFileSync(script, `#!/bin/sh\necho "$*" >> '${calls}'\nexec '${this.binary}' "$@"\n`, { mode: 0o755 });
    fs.writeFileSync(calls, "");
    this.setMachineSettings({ "flashpoint.path": script });
  }

  /** The calls since the last time, one a line. */
  takeCalls() {
    const calls = fs.readFileSync(join(this.scratch, "calls"), "utf8");
    fs.truncateSync(join(this.scratch, "calls"));
    return calls;
  }

  screenshot(name) {
    const path = join(extension, "out/screenshots", `${name}.png`);
    // Other extensions report their progress at any time.
    return this.page.screenshot({
      path,
      animations: "disabled",
      style: '[id="status.progress"] { opacity: 0 !important }',
    });
  }

  /** One in the light theme too. */
  async screenshots(name) {
    for (const [colorScheme, theme] of [
      ["light", "vs"],
      ["dark", "vs-dark"],
    ]) {
      await this.page.emulateMedia({ colorScheme });
      await this.page.locator(`.monaco-workbench.${theme}`).waitFor();
      await this.screenshot(colorScheme === "dark" ? name : `${name}-light`);
    }
  }

  status(id) {
    return this.page.locator(`[id="manfad99.flashpoint.${id}"]`);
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

  expand(label) {
    return this.setExpanded(label, "true");
  }

  collapse(label) {
    return this.setExpanded(label, "false");
  }

  /** A click is lost if the row is redrawn meanwhile. */
  async setExpanded(label, state) {
    const row = this.row(label).first();
    await eventually(async () => {
      if ((await row.getAttribute("aria-expanded")) === state) return;
      await row.locator(".monaco-tl-twistie").click();
      await row.and(this.page.locator(`[aria-expanded="${state}"]`)).waitFor({ timeout: 3000 });
    });
  }

  /** Opens sessions from the top until this anchor is in sight. */
  async reveal(label) {
    const closed = this.rows.and(this.page.locator('[aria-expanded="false"]'));
    const sessions = closed.filter({ has: this.page.locator(".codicon-hubot, .codicon-account") });
    await eventually(async () => {
      if ((await this.row(label).count()) === 0)
        await sessions.first().locator(".monaco-tl-twistie").click({ timeout: 3000 });
      await this.row(label).first().waitFor({ timeout: 500 });
    });
  }

  /** Presses one of the buttons that a row shows under the pointer. */
  async inline(row, name) {
    await eventually(async () => {
      await row.hover({ timeout: 3000 });
      await row.getByRole("button", { name }).click({ timeout: 3000 });
    });
  }

  /** The text that appears when the pointer rests on `target`. */
  async hover(target, options) {
    return eventually(async () => {
      await this.page.mouse.move(700, 5);
      await target.hover(options);
      return this.page.locator(".monaco-hover:visible").innerText({ timeout: 5000 });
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
    return this.choices.filter({ hasText: text }).first();
  }

  get choices() {
    return this.page.locator(".quick-input-list .monaco-list-row");
  }

  async openFile(name) {
    await eventually(async () => {
      await this.page.keyboard.press("F1");
      await this.input.fill(name, { timeout: 3000 });
      await this.choice(name).click({ timeout: 5000 });
    });
    await this.page.locator(".tab.active", { hasText: name }).waitFor();
    await this.page.locator(".monaco-editor.focused").waitFor();
  }

  async palette(title) {
    await eventually(async () => {
      // One that is left open from a failed try would keep its list.
      if (await this.input.isVisible()) await this.input.press("Escape");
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

  /** Toasts go by themselves, so this looks for the button in the list of notifications. */
  async pressInToast(text, name) {
    await this.palette("Notifications: Show Notifications");
    const item = this.page.locator(".notifications-center .monaco-list-row", { hasText: text }).first();
    await item.getByRole("button", { name, exact: true }).click();
  }

  clearToasts() {
    return this.palette("Notifications: Clear All Notifications");
  }

  dialog(text) {
    return this.page.locator(".monaco-dialog-box", { hasText: text });
  }

  async answer(text, name) {
    await this.dialog(text).getByRole("button", { name, exact: true }).click();
    await this.dialog(text).waitFor({ state: "hidden" });
  }

  /** The text on one side of the open diffs: "original" or "modified". */
  diffText(side) {
    return this.editorText(`.editor.${side}`);
  }

  async editorText(within = ".editor-instance") {
    const lines = await this.page.locator(`${within} .view-lines > .view-line`).allTextContents();
    return lines.join("\n").replaceAll("\u00a0", " ");
  }
}
