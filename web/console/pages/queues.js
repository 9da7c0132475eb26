// The lists of queues, and of those among them that deliver to a webhook.

import { url } from "../api.js";
import { isBehind } from "../attention.js";
import { h } from "../dom.js";
import { rate, secondsOf, span } from "../format.js";
import { REFUSED, depthOf } from "../monitor.js";
import { badge, button, card, chips, empty, figure, heading, none, searchBox, searched, table } from "../parts.js";
import { openQueueForm } from "./queue-form.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

/** @param {Json} queue */
export function stateOf(queue) {
  if (queue.name === REFUSED) return badge("refused", "warn");
  if (queue.paused) return badge("paused", "warn");
  if (queue.webhook?.breaker === "open") return badge("breaker open", "bad");
  if (isBehind(queue)) return badge("behind", "warn");
  if (queue.webhook) return badge("delivering", "good");
  return queue.consumers || queue.leased ? badge("active", "good") : badge(queue.ready ? "waiting" : "idle");
}

/**
 * @param {Json} queue
 * @param {string} tab
 */
const linkTo = (queue, tab) => url`#/queues/${queue.name}?tab=${tab}`;

const FAILURES = {
  "#Dead": (/** @type {Json} */ queue) => figure(queue.dead, linkTo(queue, "dead"), "bad"),
  "#Invalid": (/** @type {Json} */ queue) => figure(queue.invalid, linkTo(queue, "invalid"), "warn"),
};

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function queuesPage(context) {
  const { monitor } = context;
  /** @param {number} n */
  const flow = (n) => (n ? rate(n) : none);
  return {
    view: () => [
      heading("Queues", "A queue keeps each message until a consumer acknowledges it.", button("New queue", () => openQueueForm(context), "primary")),
      !monitor.queues.length ? h("section.card", {}, empty("No queues yet", "Bind one to some topics, and it collects their messages for your workers."))
        : card(searchBox(context, "Search queues"), table(searched(context, monitor.queues), "name", {
          Queue: (queue) => [h("a.title", { href: url`#/queues/${queue.name}` }, queue.name), queue.topics && chips(queue.topics)],
          State: stateOf,
          "#Ready": (queue) => figure(queue.ready),
          "#Leased": (queue) => figure(queue.leased),
          "#Delayed": (queue) => figure(queue.delayed),
          ...FAILURES,
          "#Oldest": (queue) => (depthOf(queue) ? span(secondsOf(queue.oldest_age)) : none),
          "#In": (queue) => flow(monitor.rateOf(queue, "added")),
          "#Acked": (queue) => flow(monitor.rateOf(queue, "acked")),
          "#Consumers": (queue) => figure(queue.consumers),
        })),
    ],
  };
}

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function webhooksPage(context) {
  return {
    view() {
      const hooked = context.monitor.queues.filter((queue) => queue.webhook);
      return [
        heading("Webhooks", "A webhook is a queue that the hub delivers to a URL, signed and with retries.",
          button("New webhook", () => openQueueForm(context, { webhook: {} }), "primary")),
        !hooked.length ? h("section.card", {}, empty("No webhooks yet", "Give one a URL and some topics, and their messages are posted there."))
          : card(searchBox(context, "Search webhooks"), table(searched(context, hooked), "name", {
            Webhook: (queue) => [h("a.title", { href: linkTo(queue, "attempts") }, queue.name), h("span.faint", {}, queue.webhook.url)],
            State: stateOf,
            "#Backlog": (queue) => figure(depthOf(queue)),
            "#Delivered": (queue) => figure(queue.webhook.requests.delivered),
            "#Failed": (queue) => figure(queue.webhook.requests.failed),
            ...FAILURES,
            "Last error": (queue) => queue.webhook.last_error ?? none,
          })),
      ];
    },
  };
}
