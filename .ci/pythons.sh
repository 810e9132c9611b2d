#!/usr/bin/env bash
# Every Python that an agent may use, as python3.9 to python3.14 on PATH.
#
#   eval "$(.ci/pythons.sh)"
#
# One that is already on PATH, or under pyenv, is used as it is. The rest come from conda-forge.
set -euo pipefail

tools=${XDG_CACHE_HOME:-$HOME/.cache}/agentbench-tests
mkdir -p "$tools/pythons"

for version in 3.9 3.10 3.11 3.12 3.13 3.14; do
  if PYENV_VERSION=$version "python$version" -c '' 2>/dev/null; then continue; fi
  prefix=$tools/python$version
  if [ ! -x "$prefix/bin/python$version" ]; then
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "python=$version" >&2
  fi
  ln -sf "$prefix/bin/python$version" "$tools/pythons/"
done
printf 'export PATH="$PATH":%q\n' "$tools/pythons"
