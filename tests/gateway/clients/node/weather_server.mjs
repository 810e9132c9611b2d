// An MCP server on stdio.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "weather", version: "1" });
server.registerTool("get_forecast", { inputSchema: { city: z.string() } }, ({ city }) => ({
  content: [{ type: "text", text: `rain in ${city}` }],
}));
await server.connect(new StdioServerTransport());
