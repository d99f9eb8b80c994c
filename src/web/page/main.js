// Starts the page. Each part follows the address (address.js) by itself, and is told here when history moves.

import { amend, view, watchView } from "./address.js";
import { WORKSPACE } from "./api.js";
import { anchor, showWayBack } from "./deeds.js";
import { byId } from "./dom.js";
import "./keys.js";
import { refreshReview } from "./review.js";
import { present, watchState } from "./state.js";
import { switchTheme } from "./theme.js";
import { refreshTimeline } from "./timeline.js";

/** An address that names no anchor means the one that the files are on. */
function chooseIfNone() {
  if (!view.at && present.tip) amend({ at: present.current ?? WORKSPACE });
}

watchView(chooseIfNone);
watchState(() => {
  refreshTimeline();
  refreshReview();
  chooseIfNone();
});
showWayBack();
byId("anchor").addEventListener("click", anchor);
byId("theme").addEventListener("click", switchTheme);
byId("help").addEventListener("click", () => /** @type {HTMLDialogElement} */ (byId("keys")).showModal());
byId("rows").focus({ preventScroll: true });
