#!/usr/bin/env bash
# Podman, for the test that runs agents in it. The test starts and stops the service itself.
#
#   eval "$(.ci/podman.sh)"
set -euo pipefail

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/agentbench-tests/podman

if [ ! -x "$prefix/bin/podman" ]; then
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge podman=5 >&2
fi
if ! command -v tini-static >/dev/null || ! command -v ip >/dev/null; then
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends tini iproute2 >&2
fi
printf 'export AGENTBENCH_TEST_PODMAN=%q\n' "$prefix"
