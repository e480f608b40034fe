// The tab of recent requests.

import { copyable } from "./buttons.js";
import { badge, card, choices, h, note, remedy, table } from "./dom.js";
import { amount, clock, dollars, duration } from "./format.js";
import { pagedTable } from "./list.js";

export const errorsLink = "#requests/errors";

const headings = ["Time", "Model and request", "First token", "Duration", "Tokens in / out", "Result"];

/** @param {Generation[]} list */
export const requestTable = (list) => table(headings, list.map(row));

/** @param {State} state */
export function requests(state) {
  const all = [...state.requests, ...state.earlierErrors];
  if (all.length === 0) return [card("Recent requests", note("No request since the gateway started."))];

  const errors = all.filter((r) => r.failed);
  const errorsOnly = location.hash === errorsLink;
  const items = errorsOnly ? errors : all;
  const links = [{ href: "#requests", text: `All (${amount(all.length)})` }, { href: errorsLink, text: `Errors (${amount(errors.length)})` }];
  const search = { label: "Filter by model, ID or error", text: searchText };

  return [card("Recent requests",
    choices("Which requests", links, errorsOnly ? errorsLink : "#requests"),
    errorsOnly ? errorSummary(state, errors) : note(state.earlierErrors.length > 0 && `The latest ${state.requests.length} requests, and earlier errors.`),
    ...(items.length > 0 ? pagedTable({ name: errorsOnly ? "errors" : "requests", headings, items, row, search }) : []),
    h("p", { class: "quiet note foot" }, "To see what is sent and answered, run: x-adapter capture --for 10m. Repeat the request, then run: x-adapter inspect ID"))];
}

/** Accounts for every error that the overview counts. @param {State} state @param {Generation[]} errors */
function errorSummary(state, errors) {
  if (state.errorCounts.length === 0) return note("No error in the last hour.");
  const counted = state.errorCounts.reduce((sum, one) => sum + one.count, 0);
  const unlisted = counted - ofLastHour(state, errors).length;
  const byCode = state.errorCounts.map((one) => `${amount(one.count)} × ${one.code}`).join(", ");
  const rest = unlisted > 0 ? ` For ${amount(unlisted)} that repeat a code and are not listed, run: x-adapter logs` : "";
  return note(`In the last hour: ${byCode}.${rest}`);
}

/** @param {State} state @param {Generation[]} list */
export const ofLastHour = (state, list) => list.filter((r) => Date.parse(r.ended) >= Date.parse(state.minutes[0].start));

/** @param {Generation} r */
const searchText = (r) => [r.model, r.id, r.error && `${r.status} ${r.error.code} ${r.error.message}`].join(" ");

/** @param {Tokens} tokens */
const used = (tokens) => [
  `${tokens.estimated ? "about " : ""}${amount(tokens.input)} / ${amount(tokens.output)}`,
  note(tokens.costUSD != null && `${tokens.costEstimated ? "~" : ""}${dollars(tokens.costUSD)}`),
];

/** @param {Generation} r @returns {Row} */
const row = (r) => ({
  key: r.id,
  cells: [
    h("time", { datetime: r.ended }, clock(r.ended)),
    [r.model || "unknown", note(copyable(r.id))],
    duration(r.firstTokenMs),
    duration(r.durationMs),
    r.tokens ? used(r.tokens) : "unknown",
    r.error ? [badge(r.failed ? "bad" : "off", `${r.status} ${r.error.code}`), note(r.error.message), remedy(r.error.remedy)] : badge("good", "ok"),
  ],
});
