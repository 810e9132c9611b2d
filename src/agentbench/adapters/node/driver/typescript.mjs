// Loads an agent's JavaScript or TypeScript as its bundler would, with no build step.

import { existsSync, readFileSync, statSync } from "node:fs";
import module from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";

const TYPESCRIPT = /\.m?ts$/;

// Returns a function that imports a package as `file` itself would.
export async function prepareImports(file) {
  const parentURL = pathToFileURL(file).href;
  const importPackage = (name) => import(`agent-package:${name}`);
  module.registerHooks({
    resolve: (specifier, context, next) =>
      specifier.startsWith("agent-package:")
        ? next(specifier.slice("agent-package:".length), { ...context, parentURL })
        : next(specifier, context),
  });
  // The project's own tsx also knows tsconfig.json's path aliases.
  const tsx = await importPackage("tsx/esm/api").catch(() => null);
  if (tsx) tsx.register();
  else module.registerHooks({ resolve, load });
  return importPackage;
}

function resolve(specifier, context, next) {
  const { parentURL = "" } = context;
  const isOwn = parentURL.startsWith("file:") && !parentURL.includes("/node_modules/");
  if (!(isOwn && specifier.startsWith("."))) return next(specifier, context);
  const stem = specifier.replace(/\.m?js$/, "");
  const endings = [".ts", ".mts", ".js", ".mjs", "/index.ts", "/index.js"];
  const candidates = [specifier, ...endings.map((ending) => stem + ending)];
  const found = candidates.find((candidate) => isFile(new URL(candidate, parentURL)));
  return next(found ?? specifier, context);
}

function load(url, context, next) {
  if (!(url.startsWith("file:") && TYPESCRIPT.test(url))) return next(url, context);
  const text = readFileSync(fileURLToPath(url), "utf8");
  const options = { mode: "transform", sourceMap: true, sourceUrl: url };
  const { emitWarning } = process;
  process.emitWarning = () => {}; // that the feature is experimental, in every case's log
  try {
    const source = module.stripTypeScriptTypes(text, options);
    return { format: "module", source, shortCircuit: true };
  } finally {
    process.emitWarning = emitWarning;
  }
}

export function isFile(path) {
  return existsSync(path) && statSync(path).isFile();
}
