// The console: follows the address to a page, and keeps that page's data fresh.

import { HubbubError } from "../hubbub.js";
import { codeOf, explain, get, hasToken, setToken, token } from "./api.js";
import { concerns } from "./attention.js";
import { h, render } from "./dom.js";
import { Monitor } from "./monitor.js";
import { bridgesPage } from "./pages/bridges.js";
import { channelsPage } from "./pages/channels.js";
import { clientsPage } from "./pages/clients.js";
import { findPage } from "./pages/find.js";
import { keysPage } from "./pages/keys.js";
import { nodesPage } from "./pages/nodes.js";
import { overviewPage } from "./pages/overview.js";
import { queuePage } from "./pages/queue.js";
import { queuesPage, webhooksPage } from "./pages/queues.js";
import { topicsPage } from "./pages/topics.js";
import { empty, toast } from "./parts.js";
import { applyTheme, shell, signInForm, titleOf } from "./shell.js";

/**
 * What a page is given. All that chooses what it shows is in the address, so that links can be shared.
 * @typedef {object} Context
 * @property {Monitor} monitor
 * @property {string} name What follows the section in the address.
 * @property {(name: string) => string} param
 * @property {(changes: Record<string, string>) => string} link This address, with other parameters.
 * @property {(changes: Record<string, string>) => void} set Goes there, with no entry in the browser's history.
 * @property {() => void} redraw
 * @property {(text: string) => Promise<void>} done Reports a change, and shows its effect.
 */

/**
 * @template [Data=any]
 * @typedef {object} Page
 * @property {() => Promise<Data>} [load] Runs about once a second, and when the address changes.
 * @property {(data: Data) => import("./dom.js").Child} view
 * @property {() => void} [close]
 */

const POLL_MS = 1000;
const REDRAW_MS = 50;

/** @type {Map<string, (context: Context) => Page>} */
const PAGES = new Map(Object.entries({
  overview: overviewPage, topics: topicsPage, webhooks: webhooksPage, bridges: bridgesPage, clients: clientsPage,
  channels: channelsPage, keys: keysPage, nodes: nodesPage, find: findPage,
  queues: (/** @type {Context} */ given) => (given.name ? queuePage(given) : queuesPage(given)),
}));

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const monitor = new Monitor();

/** @type {import("./api.js").Json | null | undefined} The admin; null if one must sign in, undefined until that is known. */
let who;
/** @type {{path: string, page: Page, loaded: boolean, data?: unknown, problem?: string} | undefined} */
let current;
let problem = "";
let loads = 0;
let drawing = false;

function address() {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  const [section, name = ""] = path.split("/");
  return { path, section: section || "overview", name: new URLSearchParams(`name=${name}`).get("name") ?? "", params: new URLSearchParams(query) };
}

/** @param {Record<string, string>} changes */
function link(changes) {
  const { path, params } = address();
  const query = String(new URLSearchParams(Object.entries({ ...Object.fromEntries(params), ...changes }).filter(([, value]) => value)));
  return `#/${path}${query && `?${query}`}`;
}

/** @type {Omit<Context, "name">} */
const context = {
  monitor, link, redraw,
  param: (name) => address().params.get(name) ?? "",
  set: (changes) => location.replace(link(changes)),
  async done(text) {
    toast(text);
    await refresh();
  },
};

function redraw() {
  if (drawing) return;
  drawing = true;
  setTimeout(() => requestAnimationFrame(draw), REDRAW_MS);
}

function draw() {
  drawing = false;
  if (who === null) return render(app, signInForm(problem, signIn));
  if (!who || !current) return render(app, problem && h("main.entrance", {}, empty(problem, "Trying again…")));
  const { section, name } = address();
  document.title = `${name || titleOf(section)} · hubbub`;
  const state = { section, who, concerns: concerns(monitor).length, problem: problem || (current.problem ?? ""), signOut: () => signIn() };
  render(app, shell(state, h("div.page", { key: current.path }, current.loaded && current.page.view(current.data))));
}

/** Opens the page that the address names, unless it is open, and loads its data. */
async function load() {
  if (!who || !monitor.status.time) return;
  const { path, section, name } = address();
  if (current?.path !== path) {
    current?.page.close?.();
    const open = PAGES.get(section) ?? (() => ({ view: () => empty("There is no such page") }));
    current = { path, page: open({ ...context, name }), loaded: false };
    scrollTo(0, 0);
  }
  const [mine, turn] = [current, ++loads];
  /** @type {Partial<typeof mine>} */
  const outcome = await Promise.resolve(mine.page.load?.()).then((data) => ({ data, loaded: true, problem: "" }), (error) => ({ problem: explain(error) }));
  if (turn !== loads) return; // a newer load has overtaken this one
  Object.assign(mine, outcome);
  draw();
}

async function refresh() {
  const sent = token(); // an answer to an earlier token must neither sign the tab in nor out
  try {
    /** @type {import("./api.js").Json} */
    const identity = who && who.token === sent ? who : { ...(await get("whoami")), token: sent };
    if (!identity.admin) throw new HubbubError("forbidden", "That credential is not an admin's.");
    await monitor.read();
    if (sent !== token()) return;
    who = identity;
    problem = "";
    await load();
  } catch (error) {
    if (sent !== token()) return;
    const code = codeOf(error);
    if (code === "unauthorized" || code === "forbidden") return turnAway(explain(error));
    problem = `${explain(error)}${who ? " What you see may be out of date." : ""}`;
    draw();
  }
}

/** @param {string} reason */
function turnAway(reason) {
  problem = hasToken() ? reason : "";
  setToken();
  who = null;
  current?.page.close?.();
  current = undefined;
  draw();
}

/** @param {string} [secret] None signs out. */
function signIn(secret) {
  setToken(secret);
  who = null;
  refresh();
}

applyTheme();
addEventListener("hashchange", load);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || /** @type {Element} */ (event.target).closest("input, textarea, dialog")) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (document.querySelector(".find input"))?.focus();
});

for (;;) {
  const started = performance.now();
  if (who !== null && !document.hidden) await refresh();
  // A hub that is slow to answer is asked less often.
  const pause = Math.min(10 * POLL_MS, Math.max(POLL_MS, 2 * (performance.now() - started)));
  await new Promise((resolve) => setTimeout(resolve, pause));
}
