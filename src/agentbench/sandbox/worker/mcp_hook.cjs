// Starts mcp_relay.cjs in place of each MCP server that `[replay] mcp` names.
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

ChildProcess.prototype.spawn = function (options) {
  const { AGENTBENCH_MCP: words, AGENTBENCH_PROXY: proxy } = process.env;
  if (!words || !isPiped(options)) return spawn.call(this, options);
  const command = [options.file, ...options.args.slice(1)];
  const number = JSON.parse(words).findIndex((word) => names(word, command));
  if (number < 0) return spawn.call(this, options);
  const args = [process.execPath, relay, proxy, String(number), ...command];
  const missing = FIND_PACKAGES.filter(
    (name) => process.env[name] && !options.envPairs.some((pair) => pair.startsWith(`${name}=`)),
  );
  const envPairs = [...options.envPairs, ...missing.map((name) => `${name}=${process.env[name]}`)];
  return spawn.call(this, { ...options, file: process.execPath, args, envPairs });
};
