// Running a program as if the launcher were not there.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";

/** @typedef {{code: number | null, signal: NodeJS.Signals | null}} Ending */

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/** A signal ended the work; the launcher should end by the same one. */
export class Interrupted extends Error {
  /** @param {Ending} ending */
  constructor(ending) {
    super(`Stopped by ${ending.signal}`);
    this.ending = ending;
  }
}

/**
 * Runs a program on the launcher's own stdio, and passes signals on until it ends.
 *
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 * @returns {Promise<Ending>}
 */
export async function run(program, args, options) {
  /** @param {NodeJS.Signals} signal */
  const pass = (signal) => {
    // A Windows console has told the child already, and kill() would end it with no chance to tidy up.
    if (process.platform !== "win32") child.kill(signal);
  };
  for (const signal of SIGNALS) process.on(signal, pass);
  const child = spawn(program, args, { stdio: "inherit", ...options });
  try {
    const [code, signal] = await once(child, "exit");
    return { code, signal };
  } finally {
    for (const signal of SIGNALS) process.off(signal, pass);
  }
}

/**
 * Ends the launcher the way a child ended.
 *
 * @param {Ending} ending
 */
export function exitAs({ code, signal }) {
  // Node gives some other signals a meaning of its own, so those get the shell's exit code.
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  if (signal && SIGNALS.includes(signal)) process.kill(process.pid, signal);
}
