// Watches a Mastra agent's tools: replays the listed ones, and keeps what sub-agents did.

import { AsyncLocalStorage } from "node:async_hooks";

export class DriverError extends Error {}

const currentCall = new AsyncLocalStorage();
const innerRuns = new Map(); // by the id of the call that made them

export function watchTools(Agent, replayed) {
  const shared = Agent.prototype;
  if (!shared.convertTools) {
    throw new DriverError("This version of @mastra/core is not supported. Use 1.x.");
  }
  const { convertTools } = shared;
  shared.convertTools = async function (...args) {
    const tools = await convertTools.apply(this, args);
    refuseMisspelt(replayed, Object.keys(tools));
    const watch = ([name, tool]) => [name, watched(name, tool, replayed.includes(name))];
    return Object.fromEntries(Object.entries(tools).map(watch));
  };
  for (const method of ["generate", "stream"]) {
    const run = shared[method];
    shared[method] = async function (...args) {
      const call = currentCall.getStore();
      const result = await run.apply(this, args);
      if (call) innerRuns.set(call.id, [...(innerRuns.get(call.id) ?? []), result]);
      return result;
    };
  }
}

// A run's messages in the `ai-sdk` format. A sub-agent's calls follow the step that ran it.
export async function runMessages(result) {
  const messages = [];
  for (const message of (await result.response)?.messages ?? []) {
    if (message.role !== "tool") {
      messages.push(message);
      continue;
    }
    messages.push({ ...message, content: message.content.map(asShown) });
    for (const { toolCallId } of message.content) {
      for (const inner of innerRuns.get(toolCallId) ?? []) {
        messages.push(...(await runMessages(inner)).flatMap(withoutText));
      }
    }
  }
  return messages;
}

// The result as the model saw it. A sub-agent's whole result is full of fresh ids.
function asShown(part) {
  return { ...part, output: part.providerOptions?.mastra?.modelOutput ?? part.output };
}

function withoutText(message) {
  const parts = Array.isArray(message.content) ? message.content : [];
  const content = parts.filter((part) => part.type.startsWith("tool-"));
  return content.length ? [{ ...message, content }] : [];
}

function watched(name, tool, replayed) {
  if (typeof tool.execute !== "function") return tool;
  const body = tool.execute.bind(tool);
  // In place, since Mastra knows some tools by their identity.
  tool.execute = (input, options) => {
    // What a replayed tool calls in turn is part of its result, and is never asked for again.
    const within = currentCall.getStore()?.recording;
    const call = { id: options?.toolCallId, recording: within || replayed };
    const run = () => currentCall.run(call, () => body(input, options));
    return replayed && !within ? replay(name, input, run) : run();
  };
  return tool;
}

async function replay(name, input, run) {
  const answer = await post("call", { name, arguments: input ?? {} });
  if (answer.replayed) {
    if (answer.error) throw new Error(answer.result);
    return answer.result;
  }
  const record = (result, error) => post("result", { ticket: answer.ticket, result, error });
  let result;
  try {
    result = await run();
  } catch (error) {
    await record(error?.message ?? String(error), true);
    throw error;
  }
  await record(result ?? null, false);
  return result ?? null;
}

async function post(action, body) {
  const response = await fetch(`${process.env.AGENTBENCH_TOOLS_URL}/${action}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) {
    throw new DriverError(`The tool's call could not be replayed or recorded: ${text}`);
  }
  return JSON.parse(text || "null");
}

// A tool has an id, but the model knows it by its key in `tools`. The id would let the tool run.
function refuseMisspelt(listed, names) {
  const letters = (name) => name.toLowerCase().replace(/tool$|[^a-z0-9]/g, "");
  for (const name of listed.filter((name) => !names.includes(name))) {
    const meant = names.find((other) => letters(other) === letters(name));
    if (meant && !listed.includes(meant)) {
      throw new DriverError(
        `[replay] tools names '${name}', but the agent has no such tool. Did you mean '${meant}'?`,
      );
    }
  }
}
