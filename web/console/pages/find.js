// Where is this message?

import { codeOf, explain, get, url } from "../api.js";
import { h } from "../dom.js";
import { MessageViewer } from "../message.js";
import { badge, button, card, empty, heading, table } from "../parts.js";
import { redrive } from "./queue.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

/** @type {Record<string, [import("../parts.js").Tone, string]>} */
const STATES = {
  ready: ["accent", "Waiting for a consumer."],
  leased: ["accent", "A consumer has it."],
  retrying: ["warn", "Waiting for its next attempt."],
  blocked: ["warn", "Behind another message with the same key."],
  delayed: ["plain", "Not yet due."],
  dead: ["bad", "Given up on."],
  invalid: ["bad", "Rejected."],
  absent: ["plain", "Not owed: it was acknowledged, dropped or filtered out, or is older than the queue."],
};

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function findPage(context) {
  const viewer = new MessageViewer(context.redraw);
  /** @type {{id: string, found?: Json, missing?: string} | undefined} */
  let last;

  /**
   * @param {Json} place
   * @param {string} cursor
   */
  const mend = (place, cursor) => place.queue?.endsWith(`:${place.state}`) && place.queue !== "hub:invalid" && button("Redrive", () => redrive(context, place.queue, [cursor]));

  return {
    // Searching for an id reads the log, so it is done once. The cursor that it yields is cheap to follow.
    async load() {
      const id = context.param("id");
      if (last?.id === id && last.missing) return last;
      try {
        last = { id, found: await get(url`messages?id=${last?.id === id ? last.found?.message.cursor : id}`) };
      } catch (error) {
        if (codeOf(error) === "unavailable") throw error;
        last = { id, missing: explain(error) };
      }
      return last;
    },
    view: ({ id, found, missing }) => [
      heading("Where is this message?", h("code", {}, id)),
      !found ? h("section.card", {}, empty("Not found", missing, button("Look again", () => (last = undefined)))) : [
        card("In queues and sessions", !found.places.length ? empty("No queue is bound to its topic", "It went to whoever was subscribed.") : table(found.places, "queue", {
          Where: linkTo,
          State: ({ state }) => badge(state, STATES[state][0]),
          "#Attempts": (place) => place.attempts,
          Why: (place) => place.description ?? place.reason ?? STATES[place.state][1],
          _Actions: (place) => mend(place, found.message.cursor),
        })),
        card("Message", viewer.detail(found.message)),
      ],
    ],
  };
}

/** @param {Json} place */
function linkTo({ queue, session }) {
  if (!queue) return h("a.title", { href: url`#/clients?tab=sessions&search=${session}` }, `Session ${session}`);
  const [, name = queue, tab = ""] = /^(?!hub:invalid$)(.*):(dead|invalid)$/.exec(queue) ?? [];
  return h("a.title", { href: url`#/queues/${name}?tab=${tab}` }, name);
}
