// Finding the native binary, and getting it on the first run.

import { existsSync, realpathSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

import { Problem } from "./problem.js";
import { assetChecksum, assetUrl, exeSuffix, platform, version } from "./release.js";

/** @returns {Promise<string>} The path of the fp to run. */
export async function findBinary() {
  if (process.env.FP_BINARY) return overridden(resolve(process.env.FP_BINARY));
  const binary = resolve(cacheFolder(), `${version}-${platform}`, `fp${exeSuffix}`);
  if (!existsSync(binary)) await install(binary);
  return binary;
}

/**
 * @param {string} binary
 * @returns {string}
 */
function overridden(binary) {
  // `FP_BINARY=$(which fp)` would start launchers without end.
  if (existsSync(binary) && realpathSync(binary) === realpathSync(process.argv[1])) {
    throw new Problem(
      "FP_BINARY names this launcher, not the native binary.",
      "Point it at the binary that cargo built or `fp setup` installed, or unset it.",
    );
  }
  return binary;
}

/** @returns {string} */
function cacheFolder() {
  const { FP_CACHE_DIR, LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  if (FP_CACHE_DIR) return FP_CACHE_DIR;
  switch (process.platform) {
    case "win32":
      return join(LOCALAPPDATA || join(homedir(), "AppData", "Local"), "flashpoint", "cache");
    case "darwin":
      return join(homedir(), "Library", "Caches", "flashpoint");
    default:
      return join(XDG_CACHE_HOME || join(homedir(), ".cache"), "flashpoint");
  }
}

/**
 * Puts the binary in place with one rename, so that first runs can race or be cut short.
 *
 * @param {string} binary
 */
async function install(binary) {
  const scratch = await scratchFolder(dirname(binary));
  try {
    const staged = join(scratch, "staged");
    await writeFile(staged, await obtain(scratch), { mode: 0o755, flush: true });
    await rename(staged, binary).catch((error) => {
      // Windows will not replace the copy that a faster launcher is running.
      if (!existsSync(binary)) throw error;
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/**
 * @param {string} parent
 * @returns {Promise<string>}
 */
async function scratchFolder(parent) {
  try {
    await mkdir(parent, { recursive: true });
    return await mkdtemp(join(parent, "install-"));
  } catch (error) {
    throw new Problem(
      `Could not write to the cache: ${/** @type {Error} */ (error).message}`,
      "Set FP_CACHE_DIR to a folder that you can write to.",
    );
  }
}

/**
 * @param {string} scratch
 * @returns {Promise<Buffer>}
 */
async function obtain(scratch) {
  // Imported late, because every later run would pay for loading them.
  const checksum = assetChecksum();
  if (checksum) {
    const { download } = await import("./download.js");
    const bytes = await download(assetUrl(), checksum);
    if (bytes) return bytes;
  }
  const { build } = await import("./build.js");
  return build(scratch);
}
