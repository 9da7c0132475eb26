// Stored credentials.

import { call, get, setToken, url } from "../api.js";
import { checkbox, dangerButton, field, lines, openDialog, requireNew, showSecret } from "../dialog.js";
import { h } from "../dom.js";
import { clock } from "../format.js";
import { badge, button, card, chips, empty, heading, none, searchBox, searched, table } from "../parts.js";

/** @typedef {import("../api.js").Json} Json */
/** @typedef {import("../main.js").Context} Context */

/**
 * @param {Context} context
 * @returns {import("../main.js").Page}
 */
export function keysPage(context) {
  return {
    load: () => get("keys"),
    view: ({ keys }) => [
      heading("Keys", "A key lets a program or a device in, and says which topics it may use.", button("New key", () => openForm(context, keys), "primary")),
      !keys.length ? h("section.card", {}, empty("No keys yet", "Give each program its own, so that you can revoke it alone."))
        : card(searchBox(context, "Search keys"), table(searched(context, keys), "name", {
          Key: (key) => h("span.title", {}, key.name),
          Kind: (key) => [badge(key.kind), " ", key.admin && badge("admin", "accent")],
          Publishes: (key) => grants(key.admin, key.publish, key.deny_publish),
          Subscribes: (key) => grants(key.admin, key.subscribe, key.deny_subscribe),
          Created: (key) => clock(key.created),
          Expires: (key) => (key.expires ? clock(key.expires) : none),
          _Actions: (key) => [
            button("Edit", () => openForm(context, keys, key)),
            dangerButton("Revoke", key.name, "Its connections will be closed, and it will never work again.", () =>
              call("DELETE", url`keys/${key.name}`).then(() => context.done(`Revoked ${key.name}.`))),
          ],
        })),
    ],
  };
}

/**
 * @param {boolean} admin
 * @param {string[]} [allowed]
 * @param {string[]} [denied]
 */
const grants = (admin, allowed, denied) => [admin ? "anything" : chips(allowed), denied && [" except ", chips(denied)]];

/**
 * @param {Context} context
 * @param {Json[]} keys
 * @param {Json} key One without a name is new.
 */
async function openForm(context, keys, key = {}) {
  const { local_mode: local } = await get("whoami");
  openDialog({
    title: key.name ? `Edit ${key.name}` : "New key",
    verb: key.name ? "Save" : "Create",
    content: [
      local && h("p", {}, "The first key ends local mode: every client will then need a credential. It must be an admin's, and this tab will sign in with it."),
      !key.name && field("Name", "name", "", { required: true, placeholder: "sensor-7" }),
      field("May publish to", "publish", key.publish?.join("\n"), { rows: 2, placeholder: "site/7/#", hint: "One filter on each line." }),
      field("May subscribe to", "subscribe", key.subscribe?.join("\n"), { rows: 2, placeholder: "$queue/billing", hint: "# does not cover queues: name each as $queue/NAME." }),
      checkbox("Admin: may do anything", "admin", key.admin ?? local),
      key.kind === "key" && checkbox("Replace its secret", "rotate"),
    ],
    async submit({ name = key.name, publish, subscribe, admin, rotate }) {
      if (!key.name) requireNew(keys, name);
      const { secret } = await call("PUT", url`keys/${name}`, {
        publish: lines(publish), subscribe: lines(subscribe), admin: Boolean(admin), rotate: Boolean(rotate),
        deny_publish: key.deny_publish, deny_subscribe: key.deny_subscribe, expires: key.expires,
      });
      if (local) setToken(secret);
      await context.done(`Saved ${name}.`);
      if (secret) showSecret(`The secret of ${name}`, secret);
    },
  });
}
