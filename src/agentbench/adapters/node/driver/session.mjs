// Calls an exported function, route handler, AI SDK agent or LangGraph.js graph.
//
// The reply is only text. Calls come from the gateway, merged with the tools that were seen to run.

import { DriverError } from "./failures.mjs";
import { isGraph, openGraph } from "./graph.mjs";
import { used, watchImports, watchLangChain } from "./libraries.mjs";
import { loadBinding, loadContext } from "./loading.mjs";
import { toReply } from "./results.mjs";
import * as tools from "./tools.mjs";

export async function open(setup) {
  const { binding } = setup.adapter;
  const { exported, importPackage } = await loadBinding(binding, setup, watchImports);
  const context = await loadContext(setup);
  const found = isFactory(exported) ? await exported() : exported;
  if (used.has("langchain")) watchLangChain(await importPackage("@langchain/core/tools"));
  if (used.size) tools.expectAnyName();
  else if (setup.replay_tools.length) {
    throw new DriverError(
      "[replay] tools works for tools of the AI SDK and of LangChain.js, and the agent imports " +
        "neither. Record the tool's service under [[upstreams]] instead.",
    );
  }
  const ask = isGraph(found)
    ? await openGraph(found, { ...setup, context }, importPackage)
    : asker(found, binding, context);
  tools.takeObserved(); // of a run on import
  return async (input, history) => {
    const { interrupts = [], ...reply } = await ask(input, history);
    return { ...reply, observed: { ...tools.takeObserved(), interrupts } };
  };
}

function asker(found, binding, context) {
  const call = caller(found, binding, context);
  return async (input, history) => {
    const content = typeof input === "string" ? input : JSON.stringify(input);
    return toReply(await call(input, history, [...history, { role: "user", content }]));
  };
}

function caller(found, binding, context) {
  if (typeof found?.generate === "function") {
    const options = Object.keys(context).length ? { options: context } : {};
    return (input, history, messages) => found.generate({ messages, ...options });
  }
  if (typeof found !== "function" || /^class\b/.test(String(found))) {
    throw new DriverError(
      `${binding} must be a function of the input, a route's POST, an AI SDK agent or a ` +
        "LangGraph.js graph. Correct adapter.binding or adapter.type in agent.toml.",
    );
  }
  if (binding.endsWith(":POST")) {
    return (input, history, messages) => found(request(input, messages, context));
  }
  const [first, second] = parameters(found);
  if (/^messages\b/.test(first)) return (input, history, messages) => found(messages, context);
  // An optional second parameter of another name, such as `model = "gpt-4o"`, keeps its default.
  const takesHistory = found.length > 1 || /^(history|messages)\b/.test(second);
  return (input, history) => (takesHistory ? found(input, history, context) : found(input));
}

// As the AI SDK's `useChat` sends it: `content` before version 5, and `parts` since.
function request(input, conversation, context) {
  const messages = conversation.map(({ role, content }, index) => ({
    id: `message-${index + 1}`,
    role,
    content,
    parts: [{ type: "text", text: content }],
  }));
  const body = { ...context, ...(typeof input === "string" ? { messages } : input) };
  return new Request("http://localhost/", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}

function isFactory(value) {
  return typeof value === "function" && !/^class\b/.test(String(value)) && !parameters(value)[0];
}

// The source of each, since `length` leaves out those with a default.
function parameters(callable) {
  const listed = String(callable).match(/^(?:async\s+)?([\w$]+)\s*=>|\(([^)]*)/) ?? [];
  const names = (listed[1] ?? listed[2] ?? "").split(",").map((name) => name.trim());
  return [names[0] || (callable.length ? "input" : ""), names[1] ?? ""];
}
