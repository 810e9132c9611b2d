import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { z } from "zod";

import { issueRefund, lookupOrder } from "./shop";

const model = new ChatOpenAI({ model: "gpt-4o-mini" });
const schema = z.object({ order_id: z.string() });
const lookup = tool(lookupOrder, { name: "lookup_order", schema });
const specialist = createAgent({ model, systemPrompt: "You are the specialist.", tools: [lookup] });
const ask = tool(
  async ({ input }) => (await specialist.invoke({ messages: [input] })).messages.at(-1).content,
  { name: "ask_specialist", schema: z.object({ input: z.string() }) },
);

export const agent = createAgent({
  model,
  systemPrompt: "You run the help desk.",
  tools: [lookup, ask, tool(issueRefund, { name: "issue_refund", schema })],
});
