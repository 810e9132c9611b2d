"""The `semantic` policy's question: do two texts mean the same?"""

import os
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from agentbench.compare.difference import MeaningCheck
from agentbench.errors import AgentbenchError
from agentbench.semantic.source import model_folder

if TYPE_CHECKING:
    from agentbench.semantic.entailment import Entailment

_EXTRA = ("huggingface_hub", "numpy", "onnx", "onnxruntime", "tokenizers")
_LOADING = threading.Lock()


def meaning_check(model: str | None, base: Path) -> MeaningCheck:
    """`model` is a hub name or a folder, relative to `base`. It is loaded when first needed."""

    def check(baseline: str, recording: str) -> str | None:
        if baseline == recording:
            return None
        entails = load_model(model, base).probability
        if min(entails(baseline, recording) or 0, entails(recording, baseline) or 0) < 0.9:
            return "the meaning differs"
        return None

    return check


def load_model(model: str | None, base: Path) -> "Entailment":
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise AgentbenchError(
            f"the semantic policy needs {', '.join(missing)}. "
            "Install agentbench with its extra: pip install 'agentbench-ci[semantic]'"
        )
    # Both libraries report their use by default, and read these as they are imported.
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with _LOADING:
        return _load(model_folder(model, base).resolve())


@cache
def _load(folder: Path) -> "Entailment":
    from agentbench.semantic.entailment import Entailment

    return Entailment(folder)
