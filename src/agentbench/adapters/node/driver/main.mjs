// Runs one case through a driver. Each line of stdin is an input, and replies go to descriptor 3.
//
// A driver exports `open(setup)`, which gives a function from an input to its reply.

import { writeSync } from "node:fs";
import { createInterface } from "node:readline";

import { describeFailure } from "./failures.mjs";
import * as tools from "./tools.mjs";
import { versionWarning } from "./versions.mjs";

const setup = JSON.parse(process.argv.splice(2)[0]);

function send(reply) {
  const data = Buffer.from(`${JSON.stringify(reply)}\n`);
  for (let sent = 0; sent < data.length; ) {
    try {
      sent += writeSync(3, data, sent);
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

let loaded = false;
try {
  process.setSourceMapsEnabled(true);
  tools.configure(setup);
  const { open } = await import(`../../${setup.driver.file}`);
  const respond = await open(setup);
  const unappliedStubs = tools.unappliedStubs();
  if (unappliedStubs.length) {
    send({ unappliedStubs });
  } else {
    loaded = true;
    send({ ready: true });
    for await (const line of createInterface({ input: process.stdin })) {
      const { input, history } = JSON.parse(line);
      send(await respond(input, history));
    }
  }
} catch (error) {
  send({ error: describeFailure(error, setup.root, loaded, versionWarning) });
}
process.exit(0); // timers and connections that the agent left open must not keep the case alive
