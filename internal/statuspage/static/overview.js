// The overview, and the list of requests.

import { badge, card, h, note, svg, table } from "./dom.js";
import { amount, clock, duration, rounded } from "./format.js";
import { condition, credentials, modelCount } from "./provider.js";

const shownOnOverview = 5;

/** @param {State} state */
export function overview(state) {
  /** @param {"requests" | "errors" | "tokens"} field */
  const total = (field) => state.minutes.reduce((sum, minute) => sum + minute[field], 0);
  const since = Date.parse(state.minutes[0].start);
  const waits = state.requests.flatMap((r) => (r.firstTokenMs != null && Date.parse(r.ended) >= since ? [r.firstTokenMs] : []));
  const median = waits.sort((a, b) => a - b).at(waits.length >> 1);
  /** @param {string} name @param {string} value */
  const figure = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));

  return [
    card("Last hour",
      h("dl", { class: "figures" },
        figure("Requests", amount(total("requests"))), figure("Errors", amount(total("errors"))),
        figure("Tokens", rounded(total("tokens"))), figure("Median first token", duration(median))),
      ...chart(state.minutes, `Last hour, by minute. Requests: ${total("requests")}. Errors: ${total("errors")}.`)),
    card("Providers", table(["Provider", "State", "Credentials", "Models"], state.providers.map((p) => ({
      key: p.id,
      cells: [h("a", { href: `#provider-${p.id}` }, p.id), [badge(...condition(p)), note(p.error?.message)], credentials(p), modelCount(p)],
    })))),
    card("Latest requests", requestTable(state.requests.slice(0, shownOnOverview))),
  ];
}

/** @param {State} state */
export const requests = (state) => [card("Recent requests", requestTable(state.requests))];

/** @param {Minute[]} minutes @param {string} label */
function chart(minutes, label) {
  const peak = Math.max(...minutes.map((minute) => minute.requests));
  const bars = minutes.map((minute, i) => {
    /** @param {string} kind @param {number} count */
    const bar = (kind, count) => {
      const height = Math.max((100 * count) / peak, 3);
      return count > 0 && svg("rect", { class: kind, x: i * 10 + 1, width: 8, y: 100 - height, height });
    };
    return svg("g", {},
      svg("title", {}, `${clock(minute.start)}: requests ${minute.requests}, errors ${minute.errors}`),
      svg("rect", { class: "slot", x: i * 10 + 1, width: 8, y: 0, height: 100 }),
      bar("requests", minute.requests), bar("errors", minute.errors));
  });
  return [
    svg("svg", { class: "chart", viewBox: `0 0 ${minutes.length * 10} 100`, preserveAspectRatio: "none", role: "img", "aria-label": label }, ...bars),
    h("div", { class: "axis quiet" },
      h("span", {}, "1 h ago"),
      h("span", {}, badge("plain", `requests, peak ${amount(peak)}/min`), badge("bad", "errors")),
      h("span", {}, "now")),
  ];
}

/** @param {Generation[]} list */
function requestTable(list) {
  if (list.length === 0) return note("No request since the gateway started. To set a client up, run: x-adapter connect");
  return table(["Time", "Model and request", "First token", "Duration", "Tokens in / out", "Result"], list.map((r) => ({
    key: r.id,
    cells: [
      h("time", { datetime: r.ended }, clock(r.ended)),
      [r.model || "unknown", note(h("code", { title: r.protocol }, r.id))],
      duration(r.firstTokenMs),
      duration(r.durationMs),
      r.tokens ? `${r.tokens.estimated ? "about " : ""}${amount(r.tokens.input)} / ${amount(r.tokens.output)}` : "unknown",
      r.error
        ? [badge(r.failed ? "bad" : "off", `${r.status} ${r.error.code}`), note(r.error.message), r.error.remedy && h("p", { class: "note" }, r.error.remedy)]
        : badge("good", "ok"),
    ],
  })));
}
