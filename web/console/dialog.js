// Forms and confirmations. A refusal is shown in the form, which keeps what was typed.

import { explain } from "./api.js";
import { h, render } from "./dom.js";
import { button, command } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {Record<string, string>} Values */

/**
 * @param {object} options
 * @param {string} options.title
 * @param {Child} options.content
 * @param {string} options.verb On the button that submits.
 * @param {(values: Values) => unknown} [options.submit] Without it there is nothing to cancel.
 * @param {boolean} [options.danger]
 */
export function openDialog({ title, content, verb, submit, danger }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  let busy = false;

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await submit?.(/** @type {Values} */ (Object.fromEntries(new FormData(/** @type {HTMLFormElement} */ (event.target)))));
      dialog.close();
    } catch (error) {
      draw(explain(error));
    }
    busy = false;
  }
  /** @param {string} [problem] */
  const draw = (problem) =>
    render(dialog, h("form", { onsubmit },
      h("h2", {}, title),
      h("div.fields", {}, content),
      problem && h("p.problem", { role: "alert" }, problem),
      h("div.actions", {}, submit && button("Cancel", () => dialog.close()), h("button", { class: danger ? "primary danger" : "primary" }, verb))));
  draw();
  dialog.showModal();
}

/**
 * A button that asks before it destroys something. The focus starts on Cancel.
 * @param {string} verb
 * @param {string} subject
 * @param {string} consequence
 * @param {() => unknown} act
 */
export const dangerButton = (verb, subject, consequence, act) =>
  button(verb, () => openDialog({ title: `${verb} ${subject}?`, content: h("p", {}, consequence), verb, submit: act, danger: true }), "danger");

/**
 * @param {string} title
 * @param {string} secret
 */
export const showSecret = (title, secret) =>
  openDialog({ title, verb: "Done", content: [h("p", {}, "Copy it now. The hub will not show it again."), command(secret)] });

/**
 * @param {string} label
 * @param {string} name
 * @param {string | number | undefined} value
 * @param {{hint?: string, half?: boolean} & import("./dom.js").Props} [options] Others are attributes; `rows` makes it a text area.
 */
export function field(label, name, value, { hint, half, ...attributes } = {}) {
  const props = { name, autocomplete: "off", spellcheck: "false", ...attributes };
  const input = attributes.rows ? h("textarea", props, value) : h("input", { ...props, value });
  return h("div", { class: half && "half" }, h("label", {}, h("span", {}, label), input), hint && h("small", {}, hint));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {boolean} [checked]
 */
export const checkbox = (label, name, checked) => h("label.check", {}, h("input", { type: "checkbox", name, checked }), label);

/** @param {string} text */
export const lines = (text) => text.split("\n").filter((line) => line.trim());

/**
 * The hub's PUT would replace what has the name already.
 * @param {import("./api.js").Json[]} existing
 * @param {string} name
 */
export function requireNew(existing, name) {
  if (existing.some((item) => item.name === name)) throw new Error(`There is already one named ${name}. Edit that, or choose another name.`);
}
