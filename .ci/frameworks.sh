#!/usr/bin/env bash
# What the frameworks' tests need beyond Python: Node.js 22.15 or newer, for Mastra.
#
#   eval "$(.ci/frameworks.sh)"
#   make test MARKS=frameworks
#
# agentbench itself installs each framework, from the pinned files of its example in agents/.
set -euo pipefail

prefix=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/agentbench-tests/node}

new_enough() {
  "$1" -e 'process.exit(require("node:module").registerHooks ? 0 : 1)' 2>/dev/null
}

if new_enough node; then exit; fi
if ! new_enough "$prefix/bin/node"; then
  if ! command -v micromamba >/dev/null; then
    echo "Install Node.js 22.15 or newer, or micromamba so that this script can." >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge nodejs=22 >&2
fi
printf 'export PATH=%q:"$PATH"\n' "$prefix/bin"
