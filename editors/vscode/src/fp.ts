// Running the binary: the extension's only way to read or change a project.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as path from "node:path";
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
    const version = (await this.spawn(["--version"], VERSION_TIMEOUT_MS)).stdout.toString().trim();
    if (!/^fp \d/.test(version)) throw new BinaryProblem(`${this.binary} is not an fp that runs on this system.`);
    this.log.info(`Using ${version} at ${this.binary}`);
  }

  async bytes(folder: string, args: string[]): Promise<Buffer> {
    const outcome = await this.spawn(["-C", folder, ...args]);
    if (outcome.code !== 0) throw failure(outcome);
    return outcome.stdout;
  }

  async text(folder: string, args: string[]): Promise<string> {
    return (await this.bytes(folder, args)).toString();
  }

  /** A command's JSON report. Exit code 1 with a report means that it names something amiss. */
  async report<T>(folder: string, args: string[]): Promise<T> {
    const outcome = await this.spawn(["-C", folder, "--json", ...args]);
    if ((outcome.code !== 0 && outcome.code !== 1) || outcome.stdout.length === 0) throw failure(outcome);
    return JSON.parse(outcome.stdout.toString()) as T;
  }

  private spawn(args: string[], timeout = 0): Promise<Outcome> {
    const { binary } = this;
    // A hidden command can still be called, so the guard is here and not in the menus alone.
    if (!vscode.workspace.isTrusted) return Promise.reject(new Problem("Flashpoint runs nothing in Restricted Mode."));
    if (!path.isAbsolute(binary)) {
      return Promise.reject(new BinaryProblem(`The setting flashpoint.path must be a full path, not ${binary}`));
    }
    const isPorcelain = args.some((arg) => arg.startsWith("_"));
    if (!isPorcelain) this.log.info(`fp ${args.join(" ")}`);
    return new Promise((resolve, reject) => {
      const env = { ...process.env, NO_COLOR: "1" };
      const options = { encoding: "buffer", maxBuffer: Infinity, windowsHide: true, timeout, env } as const;
      const child = execFile(binary, args, options, (error, stdout, stderr) => {
        if (typeof error?.code === "string") {
          const cause = error.code === "ENOENT" ? "there is no such file" : error.code;
          reject(new BinaryProblem(`Flashpoint cannot run ${binary}: ${cause}.`));
          return;
        }
        if (!isPorcelain && stderr.length > 0) this.log.info(stderr.toString().trimEnd());
        resolve({ code: error ? (error.code ?? undefined) : 0, stdout, stderr: stderr.toString() });
      });
      child.stdin?.end();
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
