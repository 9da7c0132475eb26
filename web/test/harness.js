// What the browser tests stand on: the real binary, a real Chromium, and a site on another origin.
// Whatever a function starts ends with the test that it was given.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import http from "node:http";
import net from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

/** @typedef {import("node:test").TestContext} Test */

const PATIENCE_MS = 60_000;
const READY = /HTTP +(http:\S+).* is ready/s;
const BINARY = process.env.HUBBUB ?? fileURLToPath(new URL("../../bin/hubbub", import.meta.url));

/** The flags of a hub that is not in local mode, and takes the tokens of {@link signToken}. */
export const ADMIN_TOKEN = "an-admin-token-for-the-browser-tests";
const JWT_SECRET = "a-jwt-secret-that-is-only-for-the-browser-tests";
export const SECURED = ["--admin-token", ADMIN_TOKEN, "--jwt-secret", JWT_SECRET];

/**
 * Waits until `check` returns something truthy, and returns that.
 * @template T
 * @param {string} what
 * @param {() => T | Promise<T>} check
 */
export async function until(what, check) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/**
 * @param {net.Server} server
 * @returns {Promise<number>} Its port.
 */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return /** @type {net.AddressInfo} */ (server.address()).port;
}

/**
 * Runs `hubbub serve` on a fresh store.
 * @param {Test} t
 * @param {string[]} flags
 */
export async function startHub(t, ...flags) {
  const data = await mkdtemp(path.join(tmpdir(), "hubbub-"));
  /** @type {import("node:child_process").ChildProcess | undefined} */
  let child;

  /** Resolves with all that the hub printed, once it is ready or has exited. */
  function launch() {
    const address = hub.url.replace("http://", "");
    const started = (child = spawn(BINARY, ["serve", "--data", data, "--http", address, "--mqtt", "127.0.0.1:0", ...flags]));
    return new Promise((resolve, reject) => {
      let output = "";
      started.stderr.on("data", (chunk) => (output += chunk));
      started.stdout.on("data", (chunk) => READY.test((output += chunk)) && resolve(output));
      started.on("close", () => resolve(output)).on("error", reject);
    });
  }

  const hub = {
    url: "http://127.0.0.1:0",

    /** Starts it again, on the same store and HTTP port. */
    async start() {
      // While the hub was down, the system may have lent its port to another connection.
      const output = await until("the hub's port", () => launch().then((text) => !text.includes("already in use") && text));
      hub.url = READY.exec(output)?.[1] ?? assert.fail(`the hub exited:\n${output}`);
    },

    /** @param {NodeJS.Signals} signal */
    async stop(signal = "SIGTERM") {
      if (child?.kill(signal)) await once(child, "exit");
    },

    /** Deletes the store of a stopped hub. */
    wipe: () => rm(data, { recursive: true, force: true }),

    /**
     * Calls the HTTP interface as an admin, and returns the JSON answer, if any.
     * @param {string} method
     * @param {string} route
     * @param {unknown} [body] Text goes as it is, anything else as JSON.
     * @returns {Promise<any>}
     */
    async api(method, route, body) {
      const response = await fetch(hub.url + route, {
        method,
        headers: flags.includes(ADMIN_TOKEN) ? { Authorization: `Bearer ${ADMIN_TOKEN}` } : {},
        body: typeof body === "string" ? body : JSON.stringify(body),
      });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${route}: ${text}`);
      return text && JSON.parse(text);
    },
  };
  t.after(async () => {
    await hub.stop("SIGKILL");
    await hub.wipe();
  });
  await hub.start();
  return hub;
}

/**
 * Makes a token for a {@link SECURED} hub.
 * @param {{sub: string, publish?: string[], subscribe?: string[]}} claims
 * @param {number} lifeSeconds
 */
export function signToken(claims, lifeSeconds = 3600) {
  const exp = Math.ceil(Date.now() / 1000 + lifeSeconds);
  const parts = [{ alg: "HS256", typ: "JWT" }, { exp, ...claims }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", JWT_SECRET).update(signed).digest("base64url")}`;
}

/**
 * Serves one page, from an origin that is not the hub's.
 * @param {Test} t
 * @param {string} html
 * @returns {Promise<string>} Its address.
 */
export async function servePage(t, html = "<!doctype html><title>test</title>") {
  const server = http.createServer((_, response) => response.setHeader("Content-Type", "text/html; charset=utf-8").end(html));
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(server)}/`;
}

/**
 * Puts a network that can fail between a client and the hub.
 * @param {Test} t
 * @param {string} url
 */
export async function startRelay(t, url) {
  /** @type {[client: net.Socket, hub: net.Socket][]} */
  const pairs = [];
  const server = net.createServer((client) => {
    const hub = net.connect(Number(new URL(url).port), "127.0.0.1");
    pairs.push([client, hub]);
    client.on("error", () => hub.destroy()).pipe(hub);
    hub.on("error", () => client.destroy()).pipe(client);
  });
  const cut = () => pairs.splice(0).flat().forEach((socket) => socket.destroy());
  t.after(() => (server.close(), cut()));
  return {
    url: `http://127.0.0.1:${await listen(server)}`,
    /** Breaks the open connections. */
    cut,
    /** Loses all that the hub says on the open connections, and tells neither end. */
    deafen: () => pairs.forEach(([client, hub]) => hub.unpipe(client).resume()),
  };
}

/** @type {Promise<import("playwright-core").Browser> | undefined} */
let browser;
after(async () => (await browser)?.close());

function launchChromium() {
  const candidates = (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((dir) => ["chromium", "chromium-browser"].map((name) => path.join(dir, name)));
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error("put chromium on PATH, or its path in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"] });
}

/**
 * Opens a page in a browser profile of its own. An uncaught error in it fails the test.
 * @param {Test} t
 * @param {string} url
 */
export async function openTab(t, url) {
  const context = await (await (browser ??= launchChromium())).newContext();
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  /** @type {Error[]} */
  const uncaught = [];
  page.on("pageerror", (error) => uncaught.push(error));
  t.after(async () => {
    await context.close();
    if (uncaught.length > 0) throw uncaught[0];
  });
  await page.goto(url);
  return page;
}
