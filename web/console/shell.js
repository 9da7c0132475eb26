// What surrounds every page: the navigation, and the sign-in form that stands in for it all.

import { hasToken, url } from "./api.js";
import { field } from "./dialog.js";
import { h } from "./dom.js";
import { button } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

const THEME = "hubbub.theme";

/** Each section's icon, as a path in a 24-unit square. */
const SECTIONS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  topics: "M9 4 7 20M17 4l-2 16M4 9h17M3 15h17",
  queues: "M4 6h16M4 12h16M4 18h10",
  webhooks: "M21 3 10 14M21 3l-7 18-4-7-7-4z",
  bridges: "M4 8h16l-4-4M20 16H4l4 4",
  clients: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  channels: "M12 3 4 6v6c0 4 3 8 8 9 5-1 8-5 8-9V6zM9 12l2 2 4-4",
  keys: "M11 13 20 4M17 7l3 3M3 16a4.5 4.5 0 1 0 9 0 4.5 4.5 0 1 0-9 0",
  nodes: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
};

/** @param {string} word */
export const titleOf = (word) => word.charAt(0).toUpperCase() + word.slice(1);

const brand = h("a.brand", { href: "#/" }, h("img", { src: "console/logo.svg", alt: "", width: 26, height: 26 }), "hubbub");

/** @param {string | null} theme None follows the system. */
export function applyTheme(theme = localStorage.getItem(THEME)) {
  if (theme) localStorage.setItem(THEME, (document.documentElement.dataset.theme = theme));
}

function switchTheme() {
  const dark = (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  applyTheme(dark ? "light" : "dark");
}

/** @param {any} event */
function find(event) {
  event.preventDefault();
  location.hash = url`#/find?id=${event.target.elements.wanted.value}`;
  event.target.reset();
}

/**
 * @param {{section: string, who: import("./api.js").Json, concerns: number, problem: string, signOut: () => void}} state
 * @param {Child} content
 */
export function shell({ section, who, concerns, problem, signOut }, content) {
  return h("div.shell", { key: "shell" },
    h("aside", {},
      brand,
      h("form.find", { role: "search", onsubmit: find },
        h("input", { name: "wanted", required: true, autocomplete: "off", placeholder: "Find a message", "aria-label": "Find a message by id" }), h("kbd", {}, "/")),
      h("nav", { "aria-label": "Sections" }, Object.entries(SECTIONS).map(([name, icon]) =>
        h("a", { href: `#/${name}`, "aria-current": name === section && "page" },
          h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: icon })),
          titleOf(name),
          name === "overview" && concerns > 0 && h("span.badge.bad", { title: "Things that need attention" }, concerns)))),
      h("footer", {},
        h("span", {}, who.local_mode ? "Local mode" : who.name),
        button("Theme", switchTheme, "quiet"),
        hasToken() && button("Sign out", signOut, "quiet"))),
    h("main", { tabindex: -1 }, problem && h("p.problem", { role: "alert" }, problem), content));
}

/**
 * @param {string} problem
 * @param {(token: string) => void} signIn
 */
export function signInForm(problem, signIn) {
  /** @param {any} event */
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(event.target.elements.token.value.trim());
  };
  return h("main.entrance", { key: "entrance" },
    h("form.card", { onsubmit },
      brand,
      h("h1", {}, "Sign in"),
      field("Token", "token", "", {
        type: "password", required: true, autofocus: true, autocomplete: "current-password", pattern: "[ -~]+",
        hint: "The admin token, or an admin's key. It stays in this tab.",
      }),
      problem && h("p.problem", { role: "alert" }, problem),
      h("button.primary", {}, "Sign in")));
}
