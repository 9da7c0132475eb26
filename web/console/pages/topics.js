// The tree of topics, beside the retained values and live messages of the chosen filter.

import { get, url } from "../api.js";
import { h } from "../dom.js";
import { count, rate } from "../format.js";
import { MessageViewer } from "../message.js";
import { button, card, empty, heading, searchBox } from "../parts.js";
import { openPublish } from "../publish.js";
import { Tail } from "../tail.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */
/** @typedef {Map<string, Json>} Levels By prefix: an answer of /v1/tree, with a `rate` for each topic. */

const LEVEL_LIMIT = 100;
const RETAINED_LIMIT = 5;

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function topicsPage(context) {
  const viewer = new MessageViewer(context.redraw);
  const filter = () => context.param("filter") || "#";
  /** The open prefixes, and what each is searched for. A shared link opens the way to its topic. */
  const open = new Map([...filter().matchAll(/\//g)].map(({ index }) => [filter().slice(0, index + 1), ""]));
  /** @type {Levels} */
  let levels = new Map();
  /** @type {Tail | undefined} */
  let tail;

  /** @param {string} prefix */
  async function readLevel(prefix) {
    const level = await get(url`tree?prefix=${prefix}&search=${prefix ? (open.get(prefix) ?? "") : context.param("search")}&limit=${LEVEL_LIMIT}`);
    const before = levels.get(prefix);
    const seconds = ((level.at = performance.now()) - before?.at) / 1000;
    for (const topic of level.topics) {
      const was = before?.topics.find((/** @type {Json} */ other) => other.level === topic.level);
      topic.rate = !was ? 0 : seconds < 0.5 ? was.rate : Math.max(0, topic.within - was.within) / seconds;
    }
    levels = new Map(levels).set(prefix, level);
    context.redraw();
  }

  /**
   * @param {string} prefix
   * @returns {import("../dom.js").Child}
   */
  function branch(prefix) {
    const level = levels.get(prefix);
    const search = (/** @type {any} */ event) => (open.set(prefix, event.target.value), readLevel(prefix));
    return level && h("ul", {},
      prefix && (level.total > LEVEL_LIMIT || open.get(prefix)) &&
        h("li", {}, h("input", { type: "search", placeholder: `Search ${prefix}`, "aria-label": `Search ${prefix}`, oninput: search })),
      level.topics.map((/** @type {Json} */ topic) => twig(prefix + topic.level, topic)),
      level.total > LEVEL_LIMIT && h("li.note", { key: "/" }, `and ${count(level.total - LEVEL_LIMIT)} more`));
  }

  /**
   * @param {string} name
   * @param {Json} topic
   */
  function twig(name, topic) {
    const below = `${name}/`;
    const own = topic.children ? `${below}#` : name;
    const expand = () => open.has(below) || (open.set(below, ""), readLevel(below));
    const toggle = () => (open.delete(below) ? context.redraw() : expand());
    return h("li", { key: topic.level },
      h("div.twig", { "aria-current": own === filter() && "true" },
        topic.children ? h("button.toggle", { type: "button", "aria-expanded": String(open.has(below)), "aria-label": `Below ${name}`, onclick: toggle }) : h("span.toggle"),
        h("a", { href: context.link({ filter: own }), onclick: () => void (topic.children && expand()) }, topic.level || h("em", {}, "empty")),
        topic.children > 0 && h("span.faint", {}, count(topic.children)),
        topic.retained && h("span.badge.accent", { title: "Has a retained value" }, "R"),
        h("span.rate", {}, topic.rate > 0 && rate(topic.rate))),
      open.has(below) && branch(below));
  }

  /** @param {any} event */
  function follow(event) {
    event.preventDefault();
    location.hash = context.link({ filter: event.target.elements.filter.value });
  }

  return {
    async load() {
      if (tail?.filter !== filter()) {
        tail?.close();
        tail = new Tail(filter(), context.redraw);
      }
      await Promise.all(["", ...open.keys()].map(readLevel));
      // The tail explains a bad filter.
      return filter() === "#" ? undefined : get(url`retained?topic=${filter()}&limit=${RETAINED_LIMIT}`).catch(() => undefined);
    },
    view: (retained) => [
      heading("Topics", "Those with traffic, history or a retained value.",
        h("form.actions", { onsubmit: follow },
          h("input.mono", { key: filter(), name: "filter", value: filter(), "aria-label": "Filter", autocomplete: "off" }), h("button", {}, "Follow")),
        button("Publish", () => openPublish(/[+#]/.test(filter()) ? "" : filter()), "primary")),
      h("div.split", {},
        card(searchBox(context, "Search the top level"), h("div.tree", {},
          levels.get("")?.total ? branch("") : empty("No topics", "A topic exists once something is published to it."),
          levels.get("")?.partial && h("p.note", {}, "There are more topics than the hub lists. Any filter can still be followed."))),
        h("div.page", {},
          retained?.messages.length > 0 && card("Retained",
            viewer.list(retained.messages.map((/** @type {Json} */ message) => ({ ...message, serial: message.topic }))),
            retained.more && h("span.faint", {}, `the first ${RETAINED_LIMIT}`)),
          tail?.view())),
    ],
    close: () => tail?.close(),
  };
}
