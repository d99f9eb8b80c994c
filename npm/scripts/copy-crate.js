// Before packing: copies in the licence, and the sources for platforms that have no release.

import { cpSync, rmSync } from "node:fs";

const repository = new URL("../../", import.meta.url);
const crate = new URL("../crate/", import.meta.url);

rmSync(crate, { recursive: true, force: true });
for (const name of ["Cargo.toml", "Cargo.lock", "src"]) {
  cpSync(new URL(name, repository), new URL(name, crate), { recursive: true });
}
cpSync(new URL("LICENSE", repository), new URL("../LICENSE", import.meta.url));
