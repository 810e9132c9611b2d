// The `mastra` adapter. Each line of stdin is an input, and each reply goes to descriptor 3.

import { randomUUID } from "node:crypto";
import { writeSync } from "node:fs";
import module from "node:module";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

import { DriverError, runMessages, watchTools } from "./mastra_tools.mjs";
import { isFile, prepareImports } from "./typescript.mjs";

const setup = JSON.parse(process.argv.splice(2)[0]);
const { binding, graph_id: agentId } = setup.adapter;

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

async function loadBinding() {
  if (!module.registerHooks) {
    throw new DriverError(
      `The mastra adapter needs Node.js 22.15 or newer, but PATH has ${process.version}. ` +
        "Put a newer one first on PATH, or use --runtime docker.",
    );
  }
  const [, source, name] = binding.match(/^(.*):(.*)$/s);
  const file = path.resolve(setup.folder, source);
  if (!isFile(file)) {
    throw new DriverError(
      `There is no file ${source} in the agent's folder. Correct its name in agent.toml; ` +
        "the path starts from that folder.",
    );
  }
  const importPackage = await prepareImports(file);
  const exports = await import(pathToFileURL(file).href);
  if (!(name in exports)) {
    const names = Object.keys(exports).join(", ") || "nothing";
    throw new DriverError(
      `${source} has no export '${name}'. It exports ${names}. Correct the name in agent.toml.`,
    );
  }
  const found = await exports[name];
  const isFactory = typeof found === "function" && found.length === 0;
  return { found: isFactory ? await found() : found, importPackage };
}

function chooseAgent(found) {
  if (typeof found?.generate === "function") return found;
  if (typeof found?.listAgents !== "function") {
    throw new DriverError(
      `${binding} must give a Mastra Agent, a Mastra instance, or a function that returns one. ` +
        "Correct adapter.binding or adapter.type in agent.toml.",
    );
  }
  const agents = Object.entries(found.listAgents());
  const chosen = agents.filter(([key, agent]) => !agentId || [key, agent.id].includes(agentId));
  if (chosen.length === 1) return chosen[0][1];
  const names = agents.map(([key]) => key).join(", ");
  throw new DriverError(`${binding} has the agents ${names}. Set adapter.graph_id to one of them.`);
}

// A function from this turn's messages to a run's result, and whether it needs the earlier ones.
async function openAgent() {
  const { found, importPackage } = await loadBinding();
  const { Agent } = await importPackage("@mastra/core/agent");
  watchTools(Agent, setup.replay_tools);
  // Scorers and titles are sampled and run in the background, so their model calls come and go.
  Agent.prototype.listScorers = async () => ({});
  if (typeof found === "function") return { run: found, remembers: false };
  const agent = chooseAgent(found);
  const { RequestContext } = await importPackage("@mastra/core/request-context");
  const options = { requestContext: new RequestContext(Object.entries(setup.context)) };
  const memory = await agent.getMemory(options);
  if (memory) {
    // Storage of its own, so that no case meets another's thread and no database is written.
    const { InMemoryStore } = await importPackage("@mastra/core/storage");
    memory.setStorage(new InMemoryStore());
    options.memory = {
      thread: randomUUID(),
      resource: randomUUID(),
      options: { generateTitle: false },
    };
  }
  return { run: (messages) => agent.generate(messages, options), remembers: Boolean(memory) };
}

async function finish(result) {
  if (typeof result?.getFullOutput === "function") return finish(await result.getFullOutput());
  if (result?.error) throw result.error;
  if (result?.response) return result;
  throw new DriverError(
    `${binding} must return the result of agent.generate or agent.stream. ` +
      "Or name the Agent itself in adapter.binding.",
  );
}

function describe(error, loaded) {
  if (error instanceof DriverError) return error.message;
  if (error?.cause instanceof DriverError) return error.cause.message;
  console.error(error);
  const message = error?.message ?? String(error);
  const missing = message.match(/^Cannot find package '(.+?)'/)?.[1];
  const needsTsx = "add tsx to the agent's package.json, which then loads its TypeScript.";
  if (missing && /^(@\/|~)/.test(missing)) return `For the path alias in '${missing}', ${needsTsx}`;
  if (missing) {
    return (
      `The agent imports '${missing}', which its environment lacks. Add the package to the ` +
      "agent's package.json, and to its lock file."
    );
  }
  const what = `${error?.name ?? "Error"}${place(error)}: ${message}`;
  if (/does not provide an export named/.test(message)) {
    return `Loading the agent raised ${what}. If that is a type, write \`import type\`, or ${needsTsx}`;
  }
  return loaded ? `The agent raised ${what}` : `Loading the agent raised ${what}`;
}

// The innermost line of the user's own code.
function place(error) {
  for (const [, location, line] of String(error?.stack).matchAll(/(file:\S+?|\/\S+?):(\d+):\d/g)) {
    const file = location.startsWith("file:") ? fileURLToPath(location) : location;
    const isOurs = path.dirname(file) === import.meta.dirname;
    if (file.startsWith(setup.root + path.sep) && !file.includes("/node_modules/") && !isOurs) {
      return ` at ${path.relative(setup.root, file)}:${line}`;
    }
  }
  return "";
}

let loaded = false;
try {
  process.setSourceMapsEnabled(true);
  const { run, remembers } = await openAgent();
  loaded = true;
  send({ ready: true });
  const history = [];
  for await (const line of createInterface({ input: process.stdin })) {
    const { input } = JSON.parse(line);
    const content = typeof input === "string" ? input : JSON.stringify(input);
    history.push({ role: "user", content });
    const result = await finish(await run(history.slice(remembers ? -1 : 0)));
    history.push(...(result.response.messages ?? []));
    const messages = await runMessages(result);
    if (result.tripwire) messages.push({ role: "assistant", content: result.tripwire.reason });
    const modelCalls = (result.steps ?? []).filter((step) => step.usage?.totalTokens).length;
    send({ format: "ai-sdk", messages, modelCalls });
  }
} catch (error) {
  send({ error: describe(error, loaded) });
}
process.exit(0); // timers and connections that the agent left open must not keep the case alive
