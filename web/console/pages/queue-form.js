// The form that creates or edits a queue.

import { call, url } from "../api.js";
import { checkbox, field, lines, openDialog, requireNew, showSecret } from "../dialog.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

/** What the hub writes in place of a URL's password and query. Saving that would destroy them. */
const REDACTED = /\/\/hidden@|\?hidden(#|$)/;

/**
 * @param {Context} context
 * @param {Json} queue One without a name is new.
 */
export function openQueueForm(context, queue = {}) {
  const { webhook } = queue;
  const redacted = REDACTED.test(webhook?.url ?? "");
  openDialog({
    title: queue.name ? `Edit ${queue.name}` : `New ${webhook ? "webhook" : "queue"}`,
    verb: queue.name ? "Save" : "Create",
    content: [
      !queue.name && field("Name", "name", "", { required: true, placeholder: "billing" }),
      webhook && field("URL", "url", redacted ? "" : webhook.url, {
        required: true, placeholder: webhook.url ?? "https://example.com/hooks", hint: redacted ? "The hub hides a part of this URL, so type it again." : undefined,
      }),
      field("Topics", "topics", queue.topics?.join("\n"), { rows: 2, placeholder: "orders/#", hint: "One filter on each line. With none, it gets only what is sent to $queue/NAME." }),
      field("Content filter", "where", queue.where, { hint: "In CEL. Only messages for which it is true are kept." }),
      field("Lease", "lease", queue.lease, { half: true, placeholder: "30s" }),
      field("Attempts", "max_attempts", queue.max_attempts, { half: true, type: "number", min: 1 }),
      field("Waits between attempts", "retry", queue.retry?.join(", "), { half: true, placeholder: "1s, 1m" }),
      field("Time to live", "ttl", queue.ttl, { half: true, placeholder: "forever" }),
      field("Size limit", "max_messages", queue.max_messages, { half: true, type: "number", min: 1, placeholder: "none" }),
      checkbox("At the limit, drop the oldest message instead of refusing the new one", "drop_oldest", queue.overflow === "drop_oldest"),
    ],
    async submit(values) {
      const name = queue.name ?? values.name;
      if (!queue.name) requireNew(context.monitor.queues, name);
      const saved = await call("PUT", url`queues/${name}`, settingsOf(values, webhook));
      await context.done(`Saved ${name}.`);
      if (!queue.name) location.hash = url`#/queues/${name}`;
      if (saved.webhook?.secret) showSecret("The signing secret", saved.webhook.secret);
    },
  });
}

/**
 * @param {import("../dialog.js").Values} values
 * @param {Json} [webhook] Its options stay as they are. The hub keeps its secrets and headers.
 */
function settingsOf(values, webhook) {
  const { format, batch, timeout, concurrency, rate, origin } = webhook ?? {};
  return {
    topics: lines(values.topics),
    where: values.where || undefined,
    lease: values.lease || undefined,
    max_attempts: Number(values.max_attempts) || undefined,
    retry: values.retry.split(/[\s,]+/).filter(Boolean),
    ttl: values.ttl || undefined,
    max_messages: Number(values.max_messages) || undefined,
    overflow: values.drop_oldest ? "drop_oldest" : undefined,
    webhook: webhook && { url: values.url, format, batch, timeout, concurrency, rate, origin },
  };
}
