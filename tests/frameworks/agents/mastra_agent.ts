import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";

import { issueRefund, lookupOrder } from "./mastra_shop";

const inputSchema = z.object({ order_id: z.string() });
const tool = (id: string, execute: (input: any) => unknown, schema: z.ZodType = inputSchema) =>
  createTool({ id, description: id, inputSchema: schema, execute });

const model = "openai/gpt-4o-mini";
const lookup_order = tool("lookup", lookupOrder);
const specialist = new Agent({
  id: "specialist",
  name: "specialist",
  description: "The specialist",
  instructions: "You are the specialist.",
  model,
  tools: { lookup_order },
});
const desk = new Agent({
  id: "desk",
  name: "desk",
  instructions: "You run the help desk.",
  model,
  tools: {
    lookup_order,
    issue_refund: tool("refund", issueRefund),
    close_ticket: tool("close", () => "closed", z.object({})),
  },
  agents: { specialist },
  defaultOptions: {
    stopWhen: ({ steps }) => JSON.stringify(steps.at(-1).content).includes("close_ticket"),
  },
});

console.log('{"content": "printed, so not a reply"}');
export const agent = process.env.STREAM ? (messages: any) => desk.stream(messages) : desk;
