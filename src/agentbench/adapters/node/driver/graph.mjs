// Runs a LangGraph.js graph, in one thread for each case.

import { randomUUID } from "node:crypto";

import { DriverError } from "./failures.mjs";
import { isLangChainMessage, messageText } from "./results.mjs";
import { checkVersion } from "./versions.mjs";

export function isGraph(value) {
  return Boolean(value?.lg_is_pregel || value?.graph?.lg_is_pregel || value?.addNode);
}

// Gives a function from an input to its reply.
export async function openGraph(found, { adapter, context, driver }, importPackage) {
  checkVersion(driver);
  const { Command, MemorySaver } = await importPackage("@langchain/langgraph");
  const graph = found.addNode ? found.compile() : found;
  const compiled = graph.lg_is_pregel ? graph : graph.graph; // `createAgent` wraps one
  compiled.checkpointer = new MemorySaver();
  const configurable = { ...context, thread_id: randomUUID() };
  const key = adapter.input_key ?? "messages";
  let isPaused = false;

  function graphInput(input) {
    if (typeof input === "string") {
      return { [key]: key === "messages" ? [{ role: "user", content: input }] : input };
    }
    if (String(Object.keys(input)) !== "resume") return input;
    if (isPaused) return new Command(input);
    throw new DriverError(
      "The case answers an interrupt with { resume = ... }, but the agent did not stop to ask. " +
        "If it should no longer ask, remove that input from the case.",
    );
  }

  return async (input) => {
    const state = await graph.invoke(graphInput(input), { configurable, context });
    const interrupts = (state?.__interrupt__ ?? []).map(({ value }) => value ?? null);
    isPaused = interrupts.length > 0;
    return isPaused ? { content: "", interrupts } : { content: output(state, adapter.output_key) };
  };
}

function output(state, key) {
  if (key && !(key in state)) {
    throw new DriverError(
      `The graph's result has no '${key}'. It has ${Object.keys(state).join(", ")}. ` +
        "Correct adapter.output_key in agent.toml.",
    );
  }
  const value = key ? state[key] : state;
  const last = (key ? value : state?.messages)?.at?.(-1);
  if (isLangChainMessage(last)) return messageText(last);
  if (typeof value === "string") return value;
  return JSON.stringify(value, function (name, item) {
    return isLangChainMessage(this[name]) ? messageText(this[name]) : item;
  });
}
