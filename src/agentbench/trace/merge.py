"""Joins traces into one."""

from collections.abc import Iterable, Sequence
from typing import Any

from agentbench.models import validate
from agentbench.trace.model import Trace


def merge_traces(traces: Sequence[Trace], *, name: str | None, model: str | None) -> Trace:
    """The steps in order. Of the rest, what an earlier trace sets wins."""
    merged = _first_wins(trace.model_extra or {} for trace in traces) | {
        "name": traces[0].name if name is None else name,
        "model": traces[0].model if model is None else model,
        "steps": [step for trace in traces for step in trace.steps],
        "meta": _first_wins(trace.meta for trace in traces),
    }
    return validate(Trace, merged, "the merged trace")


def _first_wins(tables: Iterable[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            merged.setdefault(key, value)
    return merged
