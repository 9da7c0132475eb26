// Publishes an event with the CloudEvents SDK, and checks with it and with the
// Standard Webhooks library what the hub's webhooks deliver.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { CloudEvent, HTTP } from "cloudevents";
import { Webhook } from "standardwebhooks";

const [hub, format] = process.argv.slice(2);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");

/**
 * @param {string} path
 * @param {RequestInit} request
 */
async function call(path, request) {
  const response = await fetch(hub + path, request);
  assert.ok(response.ok, await response.clone().text());
  return response.json();
}

const webhook = { url: `http://127.0.0.1:${server.address().port}/`, format };
const queue = await call(`/v1/queues/${format}`, { method: "PUT", body: JSON.stringify({ topics: [format], webhook }) });
const verifier = new Webhook(queue.webhook.secret);

/**
 * Publishes, and returns the event that the webhook then delivers.
 * @param {import("cloudevents").Message} message
 * @returns {Promise<CloudEvent>}
 */
async function roundTrip({ headers, body }) {
  const arrival = once(server, "request");
  await call(`/v1/topics/${format}`, { method: "POST", headers, body });
  const [request, response] = await arrival;
  const delivered = (await buffer(request)).toString();
  response.writeHead(204).end();
  verifier.verify(delivered, request.headers);
  assert.throws(() => verifier.verify(delivered + " ", request.headers));
  assert.equal(request.headers["content-type"].startsWith("application/cloudevents+json"), format.endsWith("structured"));
  const event = HTTP.toEvent({ headers: request.headers, body: delivered });
  assert.ok(event.validate());
  return event;
}

for (const mode of ["binary", "structured"]) {
  const sent = new CloudEvent({
    id: `sent-as-${mode}`,
    source: "/shop/7",
    type: "com.example.paid",
    subject: "order-42",
    time: "2030-01-31T12:00:00.000Z",
    dataschema: "https://example.com/paid.json",
    datacontenttype: "application/json",
    tenant: "acme",
    data: { total: 1999, note: "温度" },
  });
  assert.deepEqual((await roundTrip(HTTP[mode](sent))).toJSON(), sent.toJSON());
}

const plain = await roundTrip({ headers: { "content-type": "application/json" }, body: '{"total":5}' });
assert.deepEqual([plain.type, plain.subject, plain.data], ["hubbub.message", format, { total: 5 }]);

server.close();
server.closeAllConnections();
