// The pieces that pages are made of.

import { explain } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./api.js").Json} Json */
/** @typedef {"good" | "warn" | "bad" | "plain" | "accent"} Tone */

const MAX_ROWS = 200;
const TOAST_MS = 6000;

/**
 * @param {Child} title
 * @param {Child} about
 * @param {Child[]} actions
 */
export const heading = (title, about, ...actions) =>
  h("header.heading", {}, h("div", {}, h("h1", {}, title), h("p", {}, about)), h("div.actions", {}, actions));

/**
 * @param {Child} title
 * @param {Child} content
 * @param {Child[]} actions
 */
export const card = (title, content, ...actions) =>
  h("section.card", {}, h("header", {}, typeof title === "string" ? h("h2", {}, title) : title, h("div.actions", {}, actions)), content);

/**
 * @param {string} label
 * @param {() => unknown} act A failure is shown.
 * @param {"primary" | "danger" | "quiet"} [kind]
 */
export const button = (label, act, kind) =>
  h("button", { type: "button", key: label, class: kind, onclick: () => Promise.resolve().then(act).catch((error) => toast(explain(error), "bad")) }, label);

/**
 * @param {string} text
 * @param {Tone} tone
 */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, {}, text);

/** @param {string[]} [texts] */
export const chips = (texts = []) =>
  texts.length ? h("span.chips", {}, texts.slice(0, 8).map((text) => h("code", {}, text)), texts.length > 8 && `and ${count(texts.length - 8)} more`) : none;

export const none = h("span.faint", {}, "–");

/**
 * A count that stands out unless it is zero.
 * @param {number} n
 * @param {string} [href]
 * @param {Tone} [tone]
 */
export const figure = (n, href, tone) => (n ? h(href ? "a" : "span", { href, class: tone && `badge ${tone}` }, count(n)) : h("span.faint", {}, "0"));

/**
 * @param {string} title
 * @param {Child[]} more
 */
export const empty = (title, ...more) => h("div.empty", {}, h("strong", {}, title), more.map((child) => h("div", {}, child)));

/** @param {string} text */
export const command = (text) =>
  h("div.command", {}, h("code", {}, text), button("Copy", () => copy(text), "quiet"));

/** @param {string} text */
export async function copy(text) {
  if (!isSecureContext) throw new Error("Browsers copy only over HTTPS or from localhost. Select the text instead.");
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}

/** @param {[label: string, value: Child][]} pairs Those with no value are left out. */
export const facts = (pairs) =>
  h("dl.facts", {}, pairs.map(([label, value]) => (value || value === 0) && h("div", {}, h("dt", {}, label), h("dd", {}, value))));

/**
 * @param {Json[]} items
 * @param {string} key The field that names an item.
 * @param {Record<string, (item: Json) => Child>} columns By title. "#" before one aligns it as a number, and "_" hides it.
 */
export function table(items, key, columns) {
  const list = Object.entries(columns).map(([title, cell]) => ({
    title: title.replace(/^[#_]/, ""), cell, hidden: title[0] === "_", class: /^[#_]/.test(title) && "number",
  }));
  return h("div.scroll", {},
    h("table", {},
      h("thead", {}, h("tr", {}, list.map((column) => h("th", { class: column.class, scope: "col" }, h("span", { class: column.hidden && "unseen" }, column.title))))),
      h("tbody", {}, items.slice(0, MAX_ROWS).map((item) =>
        h("tr", { key: item[key] }, list.map((column) => h("td", { class: column.class, "data-title": !column.hidden && column.title }, column.cell(item))))))),
    items.length > MAX_ROWS && h("p.note", {}, `The first ${MAX_ROWS} of ${count(items.length)}. Search to see others.`));
}

/**
 * @param {import("./main.js").Context} context
 * @param {Record<string, Child>} labels By the value of the parameter `tab`.
 * @param {string} current
 */
export const tabs = (context, labels, current) =>
  h("nav.tabs", { "aria-label": "Views" }, Object.entries(labels).map(([tab, label]) =>
    label && h("a", { href: context.link({ tab, after: "" }), "aria-current": tab === current && "true" }, label)));

/**
 * A box whose text is the parameter `search`.
 * @param {import("./main.js").Context} context
 * @param {string} label
 */
export const searchBox = (context, label) =>
  h("input", {
    type: "search", key: "search", placeholder: label, "aria-label": label, value: context.param("search"),
    oninput: (/** @type {any} */ event) => context.set({ search: event.target.value, after: "" }),
  });

/**
 * @param {import("./main.js").Context} context
 * @param {Json[]} items
 * @returns {Json[]} Those whose name holds the text of the {@link searchBox}.
 */
export const searched = (context, items) => items.filter(({ name }) => name.toLowerCase().includes(context.param("search").toLowerCase()));

/**
 * @param {import("./main.js").Context} context
 * @param {Json} page With `more` and `next`.
 */
export const pager = (context, page) =>
  (page.more || context.param("after")) && h("nav.pager", { "aria-label": "Pages" },
    context.param("after") && h("a", { href: context.link({ after: "" }) }, "← First page"),
    page.more && h("a", { href: context.link({ after: page.next }) }, "Next page →"));

/** @type {ReturnType<typeof setTimeout> | undefined} */
let fading;

/**
 * @param {string} text
 * @param {Tone} tone
 */
export function toast(text, tone = "good") {
  const box = /** @type {HTMLElement} */ (document.getElementById("toast"));
  box.textContent = text;
  box.className = tone;
  clearTimeout(fading);
  fading = setTimeout(() => (box.textContent = ""), TOAST_MS);
}
