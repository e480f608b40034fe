// Builds elements, and brings the page up to date with them. No text is ever parsed as markup.

/** @param {string} id */
export const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Asks for the page to be drawn again, after a change that is not the gateway's. */
export const redraw = () => document.dispatchEvent(new Event("redraw"));

/** Tells a screen reader. @param {string} text */
export const speak = (text) => part("spoken").replaceChildren(text);

/** @param {Element} element @param {Attributes} attributes @param {Child[]} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * Gives parent these children, changing only what differs, so that focus, scroll
 * and selection stay. A data-key ties an element to its successor when others come and go.
 * @param {Element} parent @param {Child[]} children
 */
export function update(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) spare.set(identity(node), [...(spare.get(identity(node)) ?? []), node]);

  const wanted = children.flatMap((child) => {
    if (!child) return [];
    const next = typeof child === "string" ? document.createTextNode(child) : child;
    const current = spare.get(identity(next))?.shift();
    if (current) patch(current, next);
    return [current ?? next];
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  for (const node of wanted) {
    if (node === place) place = place.nextSibling;
    else parent.insertBefore(node, place);
  }
}

/** @param {Node} current @param {Node} next */
function patch(current, next) {
  if (current.isEqualNode(next)) return;
  if (!(current instanceof Element && next instanceof Element)) {
    current.nodeValue = next.nodeValue;
    return;
  }
  for (const name of current.getAttributeNames()) if (!next.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of next.attributes) if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  update(current, [...next.childNodes]);
}

/** @param {string} title @param {...Child} children */
export const card = (title, ...children) => h("section", { class: "card", "data-key": title }, h("h2", {}, title), ...children);

/** @param {Child} text */
export const note = (text) => text && h("p", { class: "quiet note" }, text);

/** What the user can do about a failure. @param {string | undefined} text */
export const remedy = (text) => text && h("p", { class: "note" }, text);

/** @param {string} name @param {Child} value @param {Child} [aside] */
export const figure = (name, value, aside) => h("div", {}, h("dt", {}, name), h("dd", {}, value, aside && h("small", {}, aside)));

/** Links to the variants of one tab. @param {string} label @param {{href: string, text: string}[]} links @param {string} current */
export const choices = (label, links, current) => h("nav", { class: "row choices", "aria-label": label },
  ...links.map(({ href, text }) => h("a", { href, "aria-current": String(href === current) }, text)));

/** A state in words, with a colour that only repeats them. @param {string} tone @param {string} text */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/**
 * A table whose rows become labelled lists on a narrow screen.
 * @param {string[]} headings @param {Row[]} rows
 */
export function table(headings, rows) {
  /** @param {Child | Child[]} cell */
  const content = (cell) => h("div", cell === "unknown" || cell === "never" ? { class: "quiet" } : {}, ...[cell].flat());
  const head = h("tr", {}, ...headings.map((heading) => h("th", { scope: "col" }, heading)));
  const body = rows.map(({ key, cells }) =>
    h("tr", { "data-key": key }, ...cells.map((cell, i) => h("td", { "data-label": headings[i] }, content(cell)))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
}
