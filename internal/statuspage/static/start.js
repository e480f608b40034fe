// What a new user does next.

import { copyable } from "./buttons.js";
import { card, h, note } from "./dom.js";

/** @param {string} purpose @param {string} text */
const step = (purpose, text) => h("div", { class: "step" }, h("p", {}, purpose), copyable(text));

export const firstStep = () => card("First, add a provider",
  step("For a guided start, run this in a terminal:", "x-adapter setup"),
  step("Or add one endpoint, such as a vendor's API or a local server:", "x-adapter provider add PRESET"),
  note("Without PRESET, that command lists the presets. This page updates by itself."));

export const secondStep = () => card("No request since the gateway started",
  step("To point a client at it, run this with claude, codex, pi or opencode:", "x-adapter connect CLIENT"),
  step("Another OpenAI client needs this base URL:", `${location.origin}/v1`),
  step("Another Anthropic client needs this one:", location.origin));
