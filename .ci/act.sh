#!/usr/bin/env bash
# What the tests of the written workflows need: act, which runs a workflow as GitHub's runner does,
# and a registry for the Action's image. The registry's package is unpacked, so that no service starts.
#
#   eval "$(.ci/act.sh)"
#   make test MARKS=real
#
# act looks for the machine's outward address whenever it starts, so it is not put on PATH.
# tests/support/act.py runs it in a network namespace that has only loopback.
set -euo pipefail

prefix=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/agentbench-tests/act}

if [ ! -x "$prefix/bin/act" ]; then
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge act=0.2.87 >&2
fi
printf 'export AGENTBENCH_TEST_ACT=%q\n' "$prefix/bin/act"

if [ ! -x "$prefix/usr/bin/docker-registry" ]; then
  apt-get update -qq >&2
  (cd "$prefix" && apt-get download -qq docker-registry && dpkg --extract docker-registry_*.deb .) >&2
fi
if ! command -v zstd >/dev/null; then (apt-get update -qq && apt-get install -qq zstd) >&2; fi
printf 'export AGENTBENCH_TEST_REGISTRY=%q\n' "$prefix/usr/bin/docker-registry"
