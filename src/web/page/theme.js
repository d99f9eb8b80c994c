// Light or dark. This runs before the page is first painted.

import { stored } from "./storage.js";

const theme = stored("localStorage", "theme", "");
const system = matchMedia("(prefers-color-scheme: dark)");

/** Switching back to the system's theme goes back to following it. */
export function switchTheme() {
  const [same, other] = system.matches ? ["dark", "light"] : ["light", "dark"];
  theme.set((theme.get() || same) === same ? other : "");
  document.documentElement.dataset.theme = theme.get();
}

document.documentElement.dataset.theme = theme.get();
