import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["crate"] },
  js.configs.recommended,
  { ignores: ["src/web/page/**"], languageOptions: { globals: globals.node } },
  // The page of `fp web`, which scripts/test-web lints from the top of the repository.
  { files: ["src/web/page/**"], languageOptions: { globals: globals.browser } },
];
