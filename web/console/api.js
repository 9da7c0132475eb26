// The hub's public API, as whoever signed in. The token stays with this tab, and never goes in a URL.

import { HubbubError, connect } from "../hubbub.js";

/** @typedef {Record<string, any>} Json An object of the API; /v1/openapi.json describes each. */

const TOKEN = "hubbub.token";
const PATIENCE_MS = 30_000;

/** Where the hub is, with the path of a proxy if there is one. */
export const hubURL = new URL("..", import.meta.url);

export const token = () => sessionStorage.getItem(TOKEN) ?? undefined;

/** @param {string} [value] None signs out. */
export function setToken(value) {
  if (value) sessionStorage.setItem(TOKEN, value);
  else sessionStorage.removeItem(TOKEN);
}

export const hasToken = () => token() !== undefined;

/**
 * A template tag that percent-encodes what it is given, so that a name cannot change the route.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export const url = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * @param {string} method
 * @param {string} path Under /v1/.
 * @param {unknown} [body] Text goes as it is, anything else as JSON.
 * @returns {Promise<Json>}
 */
export async function call(method, path, body) {
  const response = await fetch(new URL(`v1/${path}`, hubURL), {
    method,
    headers: hasToken() ? { Authorization: `Bearer ${token()}` } : {},
    body: typeof body === "string" ? new Blob([body]) : JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new HubbubError("unavailable", "The hub does not answer.");
  });
  if (response.ok) return response.status === 204 ? {} : response.json();
  const problem = await response.json().catch(() => ({ code: "unavailable", detail: `The hub's address answers with status ${response.status}.` }));
  throw new HubbubError(problem.code, problem.detail);
}

/** @param {string} path */
export const get = (path) => call("GET", path);

/** @param {import("../hubbub.js").ConnectOptions} options */
export const openSocket = (options) => connect(hubURL, { ...options, token: token() });

/** @param {unknown} error */
export const codeOf = (error) => (error instanceof HubbubError ? error.code : undefined);

/** @param {unknown} error */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
