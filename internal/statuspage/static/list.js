// Long lists: a filter, and one page at a time.

import { h, note, redraw, table } from "./dom.js";
import { amount } from "./format.js";

const usualPageSize = 20;

/** Where the user is in each list, by its name. @type {Map<string, {filter: string, page: number}>} */
const places = new Map();

/** @param {string} name */
const placeIn = (name) => places.get(name) ?? { filter: "", page: 0 };

/** @param {string} name @param {string} filter */
export function setFilter(name, filter) {
  places.set(name, { filter, page: 0 });
  redraw();
}

/** @param {string} name @param {number} page */
export function turnTo(name, page) {
  places.set(name, { ...placeIn(name), page });
  redraw();
}

/** Each word of the filter must be somewhere in the text, in any letter case. @param {string} text @param {string} filter */
function matches(text, filter) {
  const words = filter.toLowerCase().split(/\s+/);
  return words.every((word) => text.toLowerCase().includes(word));
}

/**
 * One page of a table. The controls come before it, where a shorter page does not move them.
 * @template T
 * @param {List<T>} list
 * @returns {Child[]}
 */
export function pagedTable({ name, headings, items, row, search, pageSize = usualPageSize }) {
  const { filter, page: wanted } = placeIn(name);
  const found = search ? items.filter((item) => matches(search.text(item), filter)) : items;
  const pages = Math.max(Math.ceil(found.length / pageSize), 1);
  const page = Math.min(wanted, pages - 1);
  const first = page * pageSize;
  const shown = found.slice(first, first + pageSize);

  /** @param {string} text @param {number} to */
  const turn = (text, to) => h("button", { "data-list": name, "data-page": to, "aria-disabled": String(to < 0 || to >= pages) }, text);
  const field = search && h("input", {
    type: "search", "data-key": name, "data-list": name, value: filter, placeholder: search.label, "aria-label": search.label,
    autocomplete: "off", autocapitalize: "none", spellcheck: "false",
  });
  const pager = pages > 1 && h("div", { class: "row pager" },
    h("span", { class: "quiet" }, `${amount(first + 1)}–${amount(first + shown.length)} of ${amount(found.length)}`),
    turn("Previous", page - 1), turn("Next", page + 1));
  return [
    (field || pager) && h("div", { class: "row controls", "data-key": "controls" }, field, pager),
    shown.length > 0 ? table(headings, shown.map(row)) : note("Nothing matches the filter."),
  ];
}
