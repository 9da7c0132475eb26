// Declared families of topics, and their rules.

import { call, get, url } from "../api.js";
import { checkbox, dangerButton, field, openDialog, requireNew } from "../dialog.js";
import { h } from "../dom.js";
import { badge, button, card, empty, heading, none, searchBox, searched, table } from "../parts.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function channelsPage(context) {
  return {
    load: () => get("channels"),
    view: ({ channels }) => [
      heading("Channels", "A channel declares a family of topics. Messages that break its schema are refused.",
        button("New channel", () => openForm(context, channels), "primary")),
      !channels.length ? h("section.card", {}, empty("No channels yet", "Topics work without one. Declare a channel when teams need a contract."))
        : card(searchBox(context, "Search channels"), table(searched(context, channels), "name", {
          Channel: (channel) => [h("span.title", {}, channel.name), h("span.faint", {}, channel.description)],
          Topics: ({ topic }) => h("a", { href: url`#/topics?filter=${topic}` }, h("code", {}, topic)),
          Rules: (channel) => h("span.chips", {},
            channel.schema !== undefined && badge("schema", "accent"), channel.content_type && badge(channel.content_type), channel.store_volatile && badge("stores volatile")),
          Owner: (channel) => channel.owner ?? none,
          _Actions: (channel) => [
            button("Edit", () => openForm(context, channels, channel)),
            dangerButton("Delete", channel.name, "Its rules will no longer apply. Messages stay.", () =>
              call("DELETE", url`channels/${channel.name}`).then(() => context.done(`Deleted ${channel.name}.`))),
          ],
        })),
    ],
  };
}

/**
 * @param {Context} context
 * @param {Json[]} channels
 * @param {Json} channel One without a name is new.
 */
function openForm(context, channels, channel = {}) {
  openDialog({
    title: channel.name ? `Edit ${channel.name}` : "New channel",
    verb: channel.name ? "Save" : "Create",
    content: [
      !channel.name && field("Name", "name", "", { required: true, placeholder: "orders" }),
      field("Topics", "topic", channel.topic, { required: true, placeholder: "orders/#" }),
      field("Owner", "owner", channel.owner, { half: true }),
      field("Content type", "content_type", channel.content_type, { half: true, placeholder: "any" }),
      field("Description", "description", channel.description),
      field("JSON Schema", "schema", JSON.stringify(channel.schema, null, 2), { rows: 8, placeholder: `{"type": "object", "required": ["total"]}` }),
      checkbox("Store volatile messages (MQTT's QoS 0) too", "store_volatile", channel.store_volatile),
    ],
    async submit({ name = channel.name, schema, store_volatile: stores, ...fields }) {
      if (!channel.name) requireNew(channels, name);
      await call("PUT", url`channels/${name}`, { ...fields, schema: schema.trim() ? JSON.parse(schema) : undefined, store_volatile: Boolean(stores) });
      await context.done(`Saved ${name}.`);
    },
  });
}
