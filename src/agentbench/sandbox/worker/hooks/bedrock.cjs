// AWS's Bedrock client speaks only HTTP/2, and the gateway only HTTP/1.1. So that client is
// connected to a server in its own process, which sends each request on.
"use strict";
const http2 = require("node:http2");
const { Duplex, pipeline } = require("node:stream");

const BEDROCK = /^bedrock-runtime(-fips)?\.[a-z0-9-]+\.amazonaws\.com$/;
const OF_ONE_HOP = /^(:|(connection|keep-alive|transfer-encoding|host)$)/;
const gateway = new URL(process.env.AGENTBENCH_PROXY).host;
const { connect } = http2;

http2.connect = Object.assign(function (authority, options, connected) {
  const url = typeof authority === "string" ? new URL(authority) : authority;
  if (url.host !== gateway && !BEDROCK.test(url.hostname)) return connect(authority, options, connected);
  if (typeof options === "function") [options, connected] = [{}, options];
  const [near, far] = socketPair();
  const server = http2.createServer().on("stream", (stream, headers) => forward(url, stream, headers));
  server.emit("connection", far);
  return connect(authority, { ...options, createConnection: () => near }, connected);
}, connect);

function forward(url, stream, headers) {
  const fail = (error) => stream.destroy(error);
  stream.on("error", () => {});
  // This request's body has no end. The gateway reports the attempt to use HTTP/2.
  if (headers[":path"].endsWith("-bidirectional-stream")) return connect(url).on("error", fail);
  const client = require(url.protocol === "https:" ? "node:https" : "node:http");
  const request = client.request(url, {
    method: headers[":method"],
    path: headers[":path"],
    headers: endToEnd(headers),
  });
  request.on("error", fail).on("response", (response) => {
    if (stream.destroyed || stream.closed) return response.destroy();
    stream.respond({ ...endToEnd(response.headers), ":status": response.statusCode });
    pipeline(response, stream, () => {});
  });
  stream.on("close", () => request.destroy()).pipe(request);
}

function endToEnd(headers) {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !OF_ONE_HOP.test(name)));
}

function socketPair() {
  const pair = [1, 0].map(
    (other) =>
      new Duplex({
        read() {},
        // Not at once: HTTP/2 cannot take in data while it is sending.
        write: (data, _, done) => setImmediate(() => (pair[other].push(Buffer.from(data)), done())),
        final: (done) => (pair[other].push(null), done()),
        destroy: (error, done) => (setImmediate(() => pair[other].destroy()), done(error)),
      }),
  );
  return pair;
}
