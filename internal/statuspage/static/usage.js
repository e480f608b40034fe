// The tab of usage and cost.

import { card, choices, figure, h, note } from "./dom.js";
import { amount, dollars, percent, rounded } from "./format.js";
import { pagedTable } from "./list.js";

/** @type {Column} */
const day = { heading: "Day", of: (row) => row.day };
/** @type {Column} */
const model = { heading: "Model", of: (row) => row.model || "no model was found" };

const groupings = [
  { href: "#usage", text: "By day and model", columns: [day, model] },
  { href: "#usage/day", text: "By day", columns: [day] },
  { href: "#usage/model", text: "By model", columns: [model] },
];

/** @param {UsageReport | undefined} report @param {string} now in the gateway's time zone, as its days are */
export function usage(report, now) {
  if (!report) return [card("Usage", note("Reading…"))];
  const notes = (report.notes ?? []).map(note);
  if (report.rows.length === 0) return [card("Usage", note("No request in the last 31 days."), ...notes)];

  const today = total(report.rows.filter((row) => now.startsWith(row.day)));
  const grouping = groupings.find((one) => one.href === location.hash) ?? groupings[0];
  return [
    card("Cost in US dollars",
      h("dl", { class: "figures" },
        costFigure("Today", today), report.thisMonth && costFigure("This month", report.thisMonth), costFigure("Last 31 days", report.total),
        figure("Cached input", cachedShare(report.total), `of ${rounded(report.total.inputTokens)} tokens in 31 days`)),
      ...notes),
    card("Last 31 days",
      choices("Grouping", groupings, grouping.href),
      ...groupTable(report.rows, grouping.href, grouping.columns),
      h("p", { class: "quiet note foot" }, "For a longer period, run: x-adapter usage --since 90d")),
  ];
}

/** @param {string} name @param {UsageSum} sum */
const costFigure = (name, sum) =>
  figure(name, sum.requests > 0 ? cost(sum) : "none", `${amount(sum.requests)} ${sum.requests === 1 ? "request" : "requests"}`);

/** @param {UsageSum} sum */
function cost(sum) {
  if (sum.costUSD == null) return "unknown";
  return `${sum.costEstimated > 0 ? "~" : ""}${dollars(sum.costUSD)}${sum.costUnknown > 0 ? "+" : ""}`;
}

/** @param {UsageSum} sum */
const cachedShare = (sum) => percent(sum.inputTokens > 0 ? sum.cachedTokens / sum.inputTokens : null);

/** The cost is unknown unless that of some row is known. @param {UsageSum[]} rows @returns {UsageSum} */
function total(rows) {
  /** @param {keyof UsageSum} field */
  const add = (field) => rows.reduce((sum, row) => sum + (row[field] ?? 0), 0);
  return {
    requests: add("requests"), errors: add("errors"), estimated: add("estimated"),
    inputTokens: add("inputTokens"), cachedTokens: add("cachedTokens"), outputTokens: add("outputTokens"),
    costUSD: rows.some((row) => row.costUSD != null) ? add("costUSD") : null,
    costUnknown: add("costUnknown"), costEstimated: add("costEstimated"),
  };
}

/** The newest day comes first, and then the highest cost. @param {UsageRow[]} rows @param {string} name @param {Column[]} columns */
function groupTable(rows, name, columns) {
  /** @param {UsageRow} row */
  const namesOf = (row) => columns.map((column) => column.of(row));
  /** @type {Map<string, UsageRow[]>} */
  const byKey = new Map();
  for (const row of rows) {
    const key = namesOf(row).join(" ");
    byKey.set(key, [...(byKey.get(key) ?? []), row]);
  }
  const groups = [...byKey].map(([key, members]) => ({
    key, names: namesOf(members[0]), day: columns.includes(day) ? members[0].day : "", sum: total(members),
  }));
  groups.sort((a, b) => b.day.localeCompare(a.day) || (b.sum.costUSD ?? 0) - (a.sum.costUSD ?? 0) || b.sum.requests - a.sum.requests);

  return pagedTable({
    name,
    headings: [...columns.map((column) => column.heading), "Requests", "Errors", "Tokens in / out", "Cached", "Cost"],
    items: groups,
    search: { label: "Filter by day or model", text: (group) => group.key },
    row: ({ key, names, sum }) => ({
      key,
      cells: [
        ...names, amount(sum.requests), amount(sum.errors),
        `${sum.estimated > 0 ? "about " : ""}${amount(sum.inputTokens)} / ${amount(sum.outputTokens)}`, cachedShare(sum), cost(sum),
      ],
    }),
  });
}
