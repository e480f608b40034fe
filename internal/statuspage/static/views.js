// The page's tabs.

import { condition } from "./condition.js";
import { overview } from "./overview.js";
import { provider } from "./provider.js";
import { requests } from "./requests.js";
import { usage } from "./usage.js";

/** @param {State} state @param {UsageReport | undefined} spent @returns {View[]} */
export const views = (state, spent) => [
  { id: "overview", name: "Overview", draw: () => overview(state) },
  { id: "requests", name: "Requests", draw: () => requests(state) },
  { id: "usage", name: "Usage", draw: () => usage(spent, state.now) },
  ...state.providers.map((p) => {
    const [tone, title] = condition(p);
    return { id: `provider-${p.id}`, name: p.id, mark: { class: `badge ${tone}`, title }, draw: () => provider(p, state.now) };
  }),
];
