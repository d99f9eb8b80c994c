// Running the binary: the extension's only way to read or change a project.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import * as path from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import * as vscode from "vscode";

const VERSION_TIMEOUT_MS = 30_000;

/** A failure worded for the user. */
export class Problem extends Error {}

export class BinaryProblem extends Problem {}

interface Outcome {
  code: number | undefined;
  stdout: Buffer;
  stderr: string;
}

interface Options {
  timeout?: number;
  signal?: AbortSignal;
  /** Takes the output as it comes, in place of `Outcome.stdout`. */
  consume?: (stdout: Readable) => void;
}

export class Fp {
  constructor(
    private readonly extensionPath: string,
    private readonly log: vscode.LogOutputChannel,
  ) {}

  private get binary(): string {
    const setting = vscode.workspace.getConfiguration("flashpoint").get<string>("path")?.trim();
    if (setting) return setting.replace(/^"(.*)"$/, "$1").replace(/^~(?=[/\\])/, homedir);
    return path.join(this.extensionPath, "bin", process.platform === "win32" ? "fp.exe" : "fp");
  }

  /** Checks that the binary runs here and is fp: VS Code installs a vsix for any platform. */
  async verify(): Promise<void> {
    const { stdout } = await this.run(["--version"], { timeout: VERSION_TIMEOUT_MS });
    const version = stdout.toString().trim();
    if (!/^fp \d/.test(version)) throw new BinaryProblem(`${this.binary} is not an fp that runs on this system.`);
    this.log.info(`Using ${version} at ${this.binary}`);
  }

  async bytes(folder: string, args: string[]): Promise<Buffer> {
    const outcome = await this.run(["-C", folder, ...args]);
    if (outcome.code !== 0) throw failure(outcome);
    return outcome.stdout;
  }

  /** Hands on each line as soon as it is printed. `signal` ends the command, which is no failure. */
  async lines(folder: string, args: string[], signal: AbortSignal, onLine: (line: string) => void): Promise<void> {
    const consume = (stdout: Readable) =>
      createInterface(stdout).on("line", (line) => {
        if (!signal.aborted) onLine(line);
      });
    const outcome = await this.run(["-C", folder, ...args], { signal, consume });
    if (outcome.code !== 0 && !signal.aborted) throw failure(outcome);
  }

  /** A command's JSON report. Exit code 1 with a report means that it names something amiss. */
  async report<T>(folder: string, args: string[]): Promise<T> {
    const outcome = await this.run(["-C", folder, "--json", ...args]);
    if ((outcome.code !== 0 && outcome.code !== 1) || outcome.stdout.length === 0) throw failure(outcome);
    return JSON.parse(outcome.stdout.toString()) as T;
  }

  private run(args: string[], { consume, ...limits }: Options = {}): Promise<Outcome> {
    const { binary } = this;
    // A hidden command can still be called, so the guard is here and not in the menus alone.
    if (!vscode.workspace.isTrusted) return Promise.reject(new Problem("Flashpoint runs nothing in Restricted Mode."));
    if (!path.isAbsolute(binary)) {
      return Promise.reject(new BinaryProblem(`The setting flashpoint.path must be a full path, not ${binary}`));
    }
    // What the views ask by themselves would drown what the user did.
    const isRoutine = args.some((arg) => arg.startsWith("_") || arg === "blame");
    const level = isRoutine ? "debug" : "info";
    this.log[level](`fp ${args.join(" ")}`);
    return new Promise((resolve, reject) => {
      const env = { ...process.env, NO_COLOR: "1" };
      const child = spawn(binary, args, { ...limits, env, windowsHide: true, stdio: ["ignore", "pipe", "pipe"] });
      const stdout: Buffer[] = [];
      let stderr = "";
      if (consume) consume(child.stdout);
      else child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
      child.stderr.setEncoding("utf8").on("data", (chunk: string) => (stderr += chunk));
      child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
        const cause = code === "ENOENT" ? "there is no such file" : (code ?? message);
        if (!limits.signal?.aborted) reject(new BinaryProblem(`Flashpoint cannot run ${binary}: ${cause}.`));
      });
      child.on("close", (code) => {
        if (stderr) this.log[level](stderr.trimEnd());
        resolve({ code: code ?? undefined, stdout: Buffer.concat(stdout), stderr });
      });
    });
  }
}

function failure({ code, stderr }: Outcome): Problem {
  const words = stderr.slice(Math.max(0, stderr.search(/^Error: /m))).replace(/^(Error|Hint): /gm, "");
  const fallback = code === undefined ? "fp was stopped by a signal." : `fp ended with exit code ${code}.`;
  return new Problem(words.trim() || fallback);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
