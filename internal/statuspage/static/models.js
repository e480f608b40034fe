// A provider's models.

import { button, copyButton, failuresOn } from "./buttons.js";
import { badge, card, h, note } from "./dom.js";
import { dollars, rounded } from "./format.js";
import { pagedTable } from "./list.js";

/** @param {Provider} p */
export function models(p) {
  const hiddenWhole = p.hidden && h("div", { class: "row" },
    badge("off", "The whole provider is hidden from model lists."), button({ route: "show-provider", provider: p.id }, "Show provider"));
  if (p.models.length === 0) {
    return card("Models", hiddenWhole, note(p.listed ? "The provider lists no model." : "No list has been fetched yet. Refresh models asks for one."));
  }
  const shown = columns(p).filter((column) => !column.known || p.models.some(column.known));
  return card("Models", hiddenWhole, ...pagedTable({
    name: `models-${p.id}`,
    headings: shown.map((column) => column.heading),
    items: p.models,
    row: (m) => ({ key: m.id, cells: shown.map((column) => column.cell(m)) }),
    search: { label: "Filter by ID or name", text: (m) => [m.id, m.name, m.hidden && "hidden", ...m.adjustments].filter(Boolean).join(" ") },
  }));
}

/**
 * A column is left out if it is known of no model.
 * @param {Provider} p
 * @returns {{heading: string, cell: (m: Model) => Child | Child[], known?: (m: Model) => boolean}[]}
 */
const columns = (p) => [
  { heading: "Model", cell: identity },
  { heading: "Price per 1M in / out", cell: (m) => prices(m.prices), known: (m) => hasPrice(m.prices) },
  { heading: "Multiplier", cell: (m) => m.cost, known: (m) => m.cost !== "unknown" },
  { heading: "Context", cell: (m) => rounded(m.contextWindow), known: (m) => m.contextWindow != null },
  { heading: "Output", cell: (m) => rounded(m.maxOutput), known: (m) => m.maxOutput != null },
  { heading: "In lists", cell: (m) => visibility(p, m) },
];

/** @param {Model} m */
const identity = (m) => [
  h("span", { class: "copyable" }, h("span", { class: m.hidden ? "quiet" : "" }, m.id), copyButton(m.id)),
  note(!m.id.endsWith(m.name) && m.name),
  note(m.unsupported && `unsupported, because ${m.unsupported}`),
  note(m.adjustments.length > 0 && `learnt adjustments: ${m.adjustments.join(", ")}`),
];

/** @param {Prices} price */
const hasPrice = (price) => price.input != null || price.output != null;

/** @param {Prices} price */
function prices(price) {
  if (!hasPrice(price)) return "unknown";
  return [
    `${dollars(price.input)} / ${dollars(price.output)}`,
    note(price.cacheRead != null && `cache read ${dollars(price.cacheRead)}`),
    note(price.cacheWrite != null && `cache write ${dollars(price.cacheWrite)}`),
  ];
}

/** @param {Provider} p @param {Model} m */
const visibility = (p, m) => [
  button({ route: m.hidden ? "show" : "hide", provider: p.id, model: m.id }, m.hidden ? "Show" : "Hide"),
  (m.hidden || p.hidden) && badge("off", m.hidden ? "hidden" : "hidden with its provider"),
  ...failuresOn(p.id, m.id),
];
