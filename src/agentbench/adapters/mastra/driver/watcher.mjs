// Watches a Mastra agent's tools: sends their calls through the tool hook, and keeps what sub-agents did.

import { AsyncLocalStorage } from "node:async_hooks";

import { DriverError } from "../../node/driver/failures.mjs";
import { callTool, isInsideReplayedTool, refuseMisspelt } from "../../node/driver/tools.mjs";

const currentCall = new AsyncLocalStorage();
const innerRuns = new Map(); // by the id of the call that made them

export function watchTools(Agent) {
  const shared = Agent.prototype;
  if (!shared.convertTools) {
    throw new DriverError("The mastra adapter works with @mastra/core 1.x. Pin one of those.");
  }
  const { convertTools } = shared;
  shared.convertTools = async function (...args) {
    const tools = await convertTools.apply(this, args);
    refuseMisspelt(Object.keys(tools));
    const watch = ([name, tool]) => [name, watched(name, tool)];
    return Object.fromEntries(Object.entries(tools).map(watch));
  };
  for (const method of ["generate", "stream"]) {
    const run = shared[method];
    shared[method] = async function (...args) {
      const id = isInsideReplayedTool() ? null : currentCall.getStore();
      const result = await run.apply(this, args);
      if (id) innerRuns.set(id, [...(innerRuns.get(id) ?? []), result]);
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
  const output = part.providerOptions?.mastra?.modelOutput ?? part.output;
  // Early releases give a tool's exception as an ordinary result.
  const hasFailed = (output?.value?.toJSON?.() ?? output?.value)?.code === "TOOL_EXECUTION_FAILED";
  return { ...part, output: hasFailed ? { ...output, type: "error-json" } : output };
}

function withoutText(message) {
  const parts = Array.isArray(message.content) ? message.content : [];
  const content = parts.filter((part) => part.type.startsWith("tool-"));
  return content.length ? [{ ...message, content }] : [];
}

function watched(name, tool) {
  if (typeof tool.execute !== "function") return tool;
  const body = tool.execute.bind(tool);
  // In place, since Mastra knows some tools by their identity.
  tool.execute = (input, options) =>
    callTool(name, input, () => currentCall.run(options?.toolCallId, () => body(input, options)));
  return tool;
}
