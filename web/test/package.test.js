// What `npm pack` makes, used as a Node project in TypeScript would use it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { startHub } from "./harness.js";

const WEB = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} url */
const program = (url) => `
import { connect, type Message } from "hubbub";
const hub = connect("${url}");
const feed = hub.subscribe("news/#", { latestOnly: true });
await hub.publish("news/1", { headline: "packed" });
for await (const message of feed) {
  console.log((message satisfies Message).json.headline);
  // @ts-expect-error: the types are real ones
  message.topic satisfies number;
  break;
}
hub.close();
`;

test("the package installs, type-checks and runs, and lets Node exit", async (t) => {
  const hub = await startHub(t);
  const project = await mkdtemp(path.join(tmpdir(), "hubbub-package-"));
  t.after(() => rm(project, { recursive: true }));
  /** @type {(command: string, ...args: string[]) => string} */
  const run = (command, ...args) => execFileSync(command, args, { cwd: project, encoding: "utf8", timeout: 120_000 }).trim();

  await writeFile(path.join(project, "package.json"), `{"type": "module"}`);
  await writeFile(path.join(project, "main.ts"), program(hub.url));
  run("npm", "install", "--offline", "--no-audit", run("npm", "pack", "--silent", WEB));
  run(path.join(WEB, "node_modules/.bin/tsc"), "--strict", "--target", "es2023", "--module", "nodenext", "main.ts");
  assert.equal(run(process.execPath, "--experimental-websocket", "--no-warnings", "main.js"), "packed");
});

test("a copy saved from the hub works alone", async (t) => {
  const hub = await startHub(t);
  const source = await (await fetch(`${hub.url}/hubbub.js`)).text();
  const { connect } = await import(`data:text/javascript,${encodeURIComponent(source)}`); // where no other file can be reached
  const client = connect(hub.url);
  t.after(() => client.close());
  assert.ok((await client.publish("news/1", "saved")).cursor);
});
