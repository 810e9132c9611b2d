#!/usr/bin/env bash
# What the tests of the written workflows need: act, which runs a workflow as GitHub's runner does.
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
