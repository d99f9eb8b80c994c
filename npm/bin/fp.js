#!/usr/bin/env node
import { findBinary } from "../lib/binary.js";
import { Interrupted, exitAs, run } from "../lib/child.js";
import { Problem } from "../lib/problem.js";

try {
  const binary = await findBinary();
  const ending = await run(binary, process.argv.slice(2)).catch((error) => {
    throw new Problem(
      `Could not run ${binary}: ${error.message}`,
      process.env.FP_BINARY
        ? "Point FP_BINARY at the fp binary, or unset it."
        : "Delete that file and try again, or set FP_CACHE_DIR to a folder where programs can run.",
    );
  });
  exitAs(ending);
} catch (error) {
  if (error instanceof Interrupted) {
    exitAs(error.ending);
  } else {
    console.error(`Error: ${error instanceof Error ? error.message : error}`);
    if (error instanceof Problem) console.error(`Hint: ${error.hint}`);
    process.exitCode = 1;
  }
}
