// Each function calls its service as the client's own documentation does. The input names one.
const SHOP = "https://api.shop.test/orders";
const headers = () => ({ Authorization: `Bearer ${process.env.SHOP_KEY}` });

const CONVERSE = {
  modelId: "amazon.nova-lite-v1:0",
  messages: [{ role: "user", content: [{ text: "Hi" }] }],
};

async function bedrockClient() {
  const sdk = await import("@aws-sdk/client-bedrock-runtime");
  return { client: new sdk.BedrockRuntimeClient(), sdk };
}

async function useMcp(transport) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  const [{ name }] = (await client.listTools()).tools;
  const calls = ["Oslo", "Porto"].map((city) => client.callTool({ name, arguments: { city } }));
  const results = await Promise.all(calls);
  await transport.terminateSession?.();
  await client.close();
  return results.map((result) => result.content[0].text).join(", ");
}

const clients = {
  async fetch() {
    return (await (await fetch(SHOP, { headers: headers() })).json()).orders;
  },
  async axios() {
    const { default: axios } = await import("axios");
    return (await axios.get(SHOP, { headers: headers() })).data.orders;
  },
  async vercel() {
    const [{ streamText }, { google }] = await Promise.all([import("ai"), import("@ai-sdk/google")]);
    return await streamText({ model: google("gemini-2.5-flash"), prompt: "Hi" }).text;
  },
  async genai() {
    const { GoogleGenAI } = await import("@google/genai");
    const request = { model: "gemini-2.5-flash", contents: "Hi" };
    let text = "";
    for await (const chunk of await new GoogleGenAI({}).models.generateContentStream(request)) {
      text += chunk.text ?? "";
    }
    return text;
  },
  async bedrock() {
    const { client, sdk } = await bedrockClient();
    return (await client.send(new sdk.ConverseCommand(CONVERSE))).output.message.content[0].text;
  },
  async bedrock_stream() {
    const { client, sdk } = await bedrockClient();
    let text = "";
    for await (const event of (await client.send(new sdk.ConverseStreamCommand(CONVERSE))).stream) {
      text += event.contentBlockDelta?.delta.text ?? "";
    }
    return text;
  },
  async websocket() {
    await new Promise((end) => (new WebSocket("wss://api.shop.test/orders").onerror = end));
  },
  async mcp_stdio() {
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    return useMcp(new StdioClientTransport({ command: "node", args: ["weather_server.mjs"] }));
  },
  async mcp_http_session() {
    const sdk = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    return useMcp(new sdk.StreamableHTTPClientTransport(new URL(process.env.WEATHER_MCP)));
  },
};

export async function respond(client) {
  return String(await clients[client]());
}
