import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

import { issueRefund, lookupOrder } from "@/shop";

const inputSchema = z.object({ order_id: z.string() });
const shared = { model: openai.chat("gpt-4o-mini"), stopWhen: stepCountIs(5) };
const lookup_order = tool({ inputSchema, execute: lookupOrder });
const ask_specialist = tool({
  inputSchema: z.object({ input: z.string() }),
  execute: async ({ input: prompt }) => {
    const system = "You are the specialist.";
    return (await generateText({ ...shared, system, prompt, tools: { lookup_order } })).text;
  },
});

export function agent(input: string, history: any[]) {
  return streamText({
    ...shared,
    system: "You run the help desk.",
    messages: [...history, { role: "user", content: input }],
    tools: { lookup_order, ask_specialist, issue_refund: { inputSchema, execute: issueRefund } },
  });
}
