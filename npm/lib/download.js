import { createHash } from "node:crypto";

import { EnvHttpProxyAgent, fetch } from "undici";

import { Problem } from "./problem.js";

const SILENCE_LIMIT_MS = 30_000;

/**
 * The bytes at `url`, or undefined when nothing is published there.
 *
 * @param {string} url
 * @param {string} checksum The SHA-256 that the bytes must have.
 * @returns {Promise<Buffer | undefined>}
 */
export async function download(url, checksum) {
  console.error(`Downloading ${url}`);
  const bytes = await get(url).catch((error) => {
    throw new Problem(
      `Could not download fp: ${error.cause?.message || error.cause?.code || error.message}`,
      "Check the connection and try again. HTTPS_PROXY names a proxy, FP_RELEASES_URL a mirror, " +
        "and FP_BINARY an fp that you already have.",
    );
  });
  if (!bytes) {
    const mirror = process.env.FP_RELEASES_URL ? " Check FP_RELEASES_URL." : "";
    console.error(`The server has no such file (404).${mirror}`);
    return undefined;
  }
  const actual = createHash("sha256").update(bytes).digest("hex");
  if (actual !== checksum) {
    throw new Problem(
      `The download has the wrong checksum, so it was not kept: expected ${checksum}, got ${actual}`,
      "Try again. If FP_RELEASES_URL names a mirror, check that it holds this release unchanged.",
    );
  }
  return bytes;
}

/**
 * @param {string} url
 * @returns {Promise<Buffer | undefined>}
 */
async function get(url) {
  // Node's own fetch ignores HTTPS_PROXY.
  const dispatcher = new EnvHttpProxyAgent({
    headersTimeout: SILENCE_LIMIT_MS,
    bodyTimeout: SILENCE_LIMIT_MS,
  });
  try {
    const response = await fetch(url, { dispatcher });
    if (response.status === 404) return undefined;
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } finally {
    await dispatcher.destroy();
  }
}
