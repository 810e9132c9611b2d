#!/usr/bin/env bash
# llama.cpp's server and a small chat model: a provider for the tests that we did not write.
#
#   eval "$(.ci/llama.sh)"
#   make test MARKS=real
#
# The converter and the chat template are in the folder that AGENTBENCH_TEST_DATA names.
set -euo pipefail

prefix=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/agentbench-tests/llama}
model=$prefix/smollm2.gguf

if [ ! -x "$prefix/server/bin/llama-server" ]; then
  micromamba create --quiet --yes --prefix "$prefix/server" --channel conda-forge \
    'llama.cpp=9222=cpu*' >&2
fi
if [ ! -f "$model" ]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  python3 -m venv "$work/venv"
  "$work/venv/bin/pip" install --quiet --constraint "$(dirname "$0")/../requirements/semantic.txt" \
    gguf==0.19.0 huggingface-hub >&2
  HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1 "$work/venv/bin/python" - "$work/weights" >&2 <<'PYTHON'
import sys
from huggingface_hub import hf_hub_download

for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
    hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name, local_dir=sys.argv[1])
PYTHON
  "$work/venv/bin/python" "${AGENTBENCH_TEST_DATA:?}/tools/to_gguf.py" "$work/weights" "$model.part" >&2
  mv "$model.part" "$model"
fi
printf 'export AGENTBENCH_TEST_LLAMA=%q\n' "$prefix"
