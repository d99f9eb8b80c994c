// What this package knows about its release: the version, the address and the checksums.

import { existsSync, readFileSync } from "node:fs";

/** @type {{version: string, repository: {url: string}}} */
const manifest = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

export const version = manifest.version;
export const platform = `${process.platform}-${process.arch}`;
export const exeSuffix = process.platform === "win32" ? ".exe" : "";

const assetName = `fp-${platform}${exeSuffix}`;

/** @returns {string} Where this platform's binary is published. */
export function assetUrl() {
  const repository = manifest.repository.url.replace(/^git\+|\.git$/g, "");
  const releases = process.env.FP_RELEASES_URL || `${repository}/releases/download`;
  return `${releases.replace(/\/+$/, "")}/v${version}/${assetName}`;
}

/** @returns {string | undefined} The SHA-256 of this platform's binary, if one was released. */
export function assetChecksum() {
  const file = new URL("../SHA256SUMS", import.meta.url);
  if (!existsSync(file)) return undefined;
  const entries = readFileSync(file, "utf8").matchAll(/^([0-9a-f]{64}) [ *](\S+)/gm);
  return [...entries].find(([, , name]) => name === assetName)?.[1];
}
