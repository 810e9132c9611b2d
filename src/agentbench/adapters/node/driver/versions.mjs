// Checks the installed framework against the releases that its driver supports.

import { existsSync, readFileSync } from "node:fs";

import { DriverError } from "./failures.mjs";

// Says that the framework is newer than its driver knows. It may work, so this is for a failure.
export let versionWarning = null;

// Refuses an older release. Call it after `prepareImports`.
export function checkVersion({ name, versions: [framework, oldest, below] }) {
  const installed = installedVersion(framework);
  if (!installed) return; // its import will say so
  const message =
    `The ${name} adapter works with ${framework}>=${oldest},<${below}, but the agent's ` +
    `environment has ${installed}. Pin a release in that range.`;
  if (isBefore(installed, oldest)) throw new DriverError(message);
  if (!isBefore(installed, below)) versionWarning = message;
}

function isBefore(version, other) {
  return version.split(/[^\d.]/)[0].localeCompare(other, "en", { numeric: true }) < 0;
}

function installedVersion(name) {
  let entry;
  try {
    entry = import.meta.resolve(`agent-package:${name}`);
  } catch {
    return null;
  }
  for (let folder = new URL(".", entry); folder.pathname !== "/"; folder = new URL("..", folder)) {
    const file = new URL("package.json", folder);
    const found = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
    if (found.name === name) return found.version;
  }
  return null;
}
