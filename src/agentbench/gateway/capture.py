"""An agent's tool calls and their results, read from its model calls alone."""

from collections.abc import Callable, Sequence
from typing import Any

from agentbench.cassette.format import Call
from agentbench.protocols.recognition import model_request_of
from agentbench.protocols.request import ModelRequest
from agentbench.trace.model import AssistantStep

_Results = dict[str, list[Any]]  # by the id of their call


def steps_of(
    calls: Sequence[tuple[int, Call]], reveal: Callable[[Any], Any]
) -> dict[int, tuple[AssistantStep, ...]]:
    """By turn: a step for each model response, with the results that later requests carried."""
    requests = [model_request_of(call.request) for _, call in calls]
    carried = [_by_call(request) if request else {} for request in requests]
    steps: dict[int, tuple[AssistantStep, ...]] = {}
    for index, ((turn, call), request) in enumerate(zip(calls, requests, strict=True)):
        body = call.response.body
        if not (request and call.response.ok and isinstance(body, dict)):
            continue
        results = [
            result
            for call_id in request.tool_names(request.protocol.output(body))
            for result in _new_results(call_id, carried[index], carried[index + 1 :])
        ]
        steps[turn] = steps.get(turn, ()) + request.steps(*reveal([body, results]))
    return steps


def _by_call(request: ModelRequest) -> _Results:
    results: _Results = {}
    for call, result in request.results():
        results.setdefault(call, []).append(result)
    return results


def _new_results(call: str, own: _Results, later: Sequence[_Results]) -> list[Any]:
    """Ids are not always unique, so results that the call's own request held are not its own."""
    for request in later:
        results = list(request.get(call, ()))
        for earlier in own.get(call, ()):
            if earlier in results:
                results.remove(earlier)
        if results:
            return results
    return []
