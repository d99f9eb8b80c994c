import { cp, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";

import { Interrupted, run } from "./child.js";
import { Problem } from "./problem.js";
import { exeSuffix, platform, version } from "./release.js";

/**
 * Builds fp from the sources in this package and returns the binary's bytes.
 *
 * @param {string} scratch An empty folder. Built in place, under `node_modules`, the crate would
 *   fall under the Cargo workspace, toolchain file and configuration of the user's project.
 * @returns {Promise<Buffer>}
 */
export async function build(scratch) {
  const noRelease = `There is no released fp ${version} for ${platform}`;
  await cp(new URL("../crate", import.meta.url), scratch, { recursive: true });
  console.error(`${noRelease}, so cargo will build it. That takes some minutes, once.`);

  const target = resolve(process.env.CARGO_TARGET_DIR || join(scratch, "target"));
  const args = ["build", "--release", "--locked", "--target-dir", target];
  // Stdin and stdout belong to the fp command that is waiting.
  const ending = await run("cargo", args, { cwd: scratch, stdio: ["ignore", 2, 2] }).catch(() => {
    throw new Problem(
      `${noRelease}, and cargo is not installed.`,
      "Install Rust from https://rustup.rs and try again, or set FP_BINARY to an fp that you built.",
    );
  });
  if (ending.signal) throw new Interrupted(ending);
  if (ending.code !== 0) {
    throw new Problem(
      "cargo could not build fp; its reasons are above.",
      "It needs a C compiler and a recent Rust (rustup update). FP_BINARY names an fp built elsewhere.",
    );
  }
  return readFile(join(target, process.env.CARGO_BUILD_TARGET ?? "", "release", `fp${exeSuffix}`));
}
