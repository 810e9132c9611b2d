// Starts mcp_relay.cjs in place of each MCP server that `[replay] mcp` names.
// Any other server is led to the gateway's proxy, although MCP clients pass on few variables.
"use strict";

const { ChildProcess } = require("node:child_process");
const path = require("node:path");

// MCP clients pass on few variables, and a server in the project needs these to find its packages.
const FIND_PACKAGES = ["NODE_OPTIONS", "NODE_PATH", "AGENTBENCH_NODE_PROJECT"];
const relay = path.join(__dirname, "mcp_relay.cjs");
const spawn = ChildProcess.prototype.spawn;

function names(word, command) {
  const literal = word.replace(/[^\w]/g, "\\$&");
  return new RegExp(`(?<![\\w-])${literal}(?![\\w-])`).test(command.join(" "));
}

function isPiped({ stdio }) {
  return [0, 1].every((fd) => ((Array.isArray(stdio) ? stdio[fd] : stdio) ?? "pipe") === "pipe");
}

// The variables that name the proxy and its authority, unless the program is given a proxy.
function proxyVariables({ envPairs }) {
  if (envPairs.some((pair) => /^[^=]*_PROXY=/i.test(pair))) return [];
  const { AGENTBENCH_PROXY: proxy, AGENTBENCH_CA_FILE: authority } = process.env;
  const isOurs = (value) =>
    value === proxy || (authority && path.dirname(value) === path.dirname(authority));
  const ours = Object.keys(process.env).filter((name) => isOurs(process.env[name]));
  return [...ours, "AGENTBENCH_HOSTS", "NO_PROXY", "no_proxy", ...FIND_PACKAGES];
}

function withVariables(options, wanted) {
  const missing = wanted.filter(
    (name) => process.env[name] && !options.envPairs.some((pair) => pair.startsWith(`${name}=`)),
  );
  const envPairs = [...options.envPairs, ...missing.map((name) => `${name}=${process.env[name]}`)];
  return { ...options, envPairs };
}

ChildProcess.prototype.spawn = function (options) {
  const { AGENTBENCH_MCP: words = "[]", AGENTBENCH_PROXY: proxy } = process.env;
  if (!proxy || !options.envPairs || !isPiped(options)) return spawn.call(this, options);
  const command = [options.file, ...options.args.slice(1)];
  const number = JSON.parse(words).findIndex((word) => names(word, command));
  if (number < 0) return spawn.call(this, withVariables(options, proxyVariables(options)));
  const args = [process.execPath, relay, proxy, String(number), ...command];
  return spawn.call(this, { ...withVariables(options, FIND_PACKAGES), file: process.execPath, args });
};
