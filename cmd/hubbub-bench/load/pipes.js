// Runs in Node at the end of hubbub.js, whose `connect` it uses. Arguments: URL TOPIC [CURSOR].
// With a cursor it prints the topic's bodies from there on. Without one it publishes each line of its input.
{
  const [url, topic, after] = process.argv.slice(1);
  const hub = connect(url);
  if (after) {
    /** @type {string[]} One write for each turn of the event loop keeps the pipe out of the figure. */
    const bodies = [];
    const print = () => process.stdout.write(bodies.splice(0).join("\n") + "\n");
    hub.subscribe(topic, (message) => void (bodies.push(message.text) === 1 && setImmediate(print)), { after });
  } else {
    const { createInterface } = await import("node:readline");
    createInterface({ input: process.stdin }).on("line", (line) => void hub.publish(topic, line));
  }
}
