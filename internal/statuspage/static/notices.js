// What every tab shows above it.

import { h } from "./dom.js";
import { clock } from "./format.js";

/** @param {State} state */
export function notices(state) {
  const texts = [...(state.capture ? captureNotices(state.capture) : []), ...state.warnings];
  return texts.map((text) => h("p", { class: "notice" }, text));
}

/** @param {Capture} capture */
function captureNotices(capture) {
  const running = `A capture saves every prompt and reply on this computer until ${clock(capture.until)}. To end it now, run: x-adapter capture --stop`;
  return capture.error ? [running, `The latest exchange could not be saved: ${capture.error}`] : [running];
}
