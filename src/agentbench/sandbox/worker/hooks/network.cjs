// Sends a Node.js agent's TCP connections through the gateway's proxy, whatever its client.
"use strict";
const net = require("node:net");
const { env } = process;

const DIRECT = 421;
const proxy = new URL(env.AGENTBENCH_PROXY);
const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
const recorded = (env.AGENTBENCH_HOSTS ?? "").split(",");
const connect = net.Socket.prototype.connect;

function isLocal(host) {
  if (/^(.+\.)?localhost$|^127(\.\d+){3}$|^(::1?|0\.0\.0\.0)$/.test(host)) return true;
  return host === require("node:os").hostname().toLowerCase();
}

net.Socket.prototype.connect = function (...given) {
  // net.connect() passes arguments that it has already normalised, as one array.
  const [options, connected] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
  const host = String(options.host || "localhost").toLowerCase().replace(/\.$/, "");
  const target = `${net.isIPv6(host) ? `[${host}]` : host}:${options.port}`;
  if (options.path || !options.port || (isLocal(host) && !recorded.includes(target))) {
    return connect.apply(this, given);
  }
  if (connected) this.once("connect", connected);
  this.connecting = true;
  askProxy(target, this, (status, tunnel) => {
    if (status === 200) return throughTunnel(this, tunnel, options);
    tunnel.destroy();
    if (status === DIRECT) return connect.call(this, options);
    const error = new Error(`agentbench refused the connection to ${target}`);
    this.destroy(Object.assign(error, { code: "ECONNREFUSED", syscall: "connect" }));
  });
  return this;
};

function askProxy(target, socket, answered) {
  const tunnel = new net.Socket({ allowHalfOpen: true });
  connect.call(tunnel, { host: proxy.hostname, port: Number(proxy.port), noDelay: true });
  tunnel.setNoDelay(true).on("error", (error) => socket.destroy(error));
  tunnel.write(
    `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\nProxy-Authorization: Basic ${login}\r\n` +
      "Agentbench-Hook: 1\r\n\r\n",
  );
  let answer = "";
  function read(data) {
    answer += data?.toString("latin1") ?? "\r\n\r\n";
    if (!answer.includes("\r\n\r\n")) return;
    tunnel.off("data", read).off("end", read).pause();
    if (socket.destroyed) tunnel.destroy();
    else answered(Number(answer.slice(9, 12)), tunnel);
  }
  tunnel.on("data", read).on("end", read);
}

// A TLS socket encrypts from its first byte, so it cannot send the CONNECT itself. It connects to
// a listener in this process, which joins it to the tunnel.
function throughTunnel(socket, tunnel, options) {
  const listener = net.createServer({ allowHalfOpen: true, noDelay: true }, (inner) => {
    listener.close();
    inner.on("error", () => tunnel.destroy()).on("close", () => tunnel.end());
    // Only the agent's own socket decides whether the process stays alive.
    inner.unref().pipe(tunnel.unref()).pipe(inner);
  });
  socket.once("close", () => listener.listening && listener.close(() => tunnel.destroy()));
  listener.on("error", (error) => socket.destroy(error));
  listener.listen({ host: "127.0.0.1", port: 0, exclusive: true }, () => {
    if (socket.destroyed) return listener.close(() => tunnel.destroy());
    const { port } = listener.address();
    connect.call(socket, { ...options, host: "127.0.0.1", port, family: 4, localAddress: undefined });
  });
}

// NODE_EXTRA_CA_CERTS does not reach a client that names its own authorities, and the manifest
// may have set it to another file.
const authority = env.AGENTBENCH_CA_FILE;
if (authority) {
  const tls = require("node:tls");
  const { createSecureContext } = tls;
  tls.createSecureContext = function (options) {
    const made = createSecureContext.call(this, options);
    if (options?.ca || env.NODE_EXTRA_CA_CERTS !== authority) {
      made.context.addCACert(require("node:fs").readFileSync(authority));
    }
    return made;
  };
}
