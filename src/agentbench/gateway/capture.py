"""An agent's tool calls and their results, read from its model calls alone."""

from collections.abc import Callable, Sequence
from typing import Any

from agentbench.cassette.format import Call
from agentbench.errors import AgentbenchError
from agentbench.protocols.recognition import Protocol, calls_in, objects, protocol_of, results_in
from agentbench.trace.formats.messages import parse_messages
from agentbench.trace.model import AssistantStep


def steps_of(
    calls: Sequence[tuple[int, Call]], reveal: Callable[[Any], Any]
) -> dict[int, tuple[AssistantStep, ...]]:
    """By turn: a step for each model response, with the results that later requests carried."""
    carried = [_by_call(call.request.body) for _, call in calls]
    steps: dict[int, tuple[AssistantStep, ...]] = {}
    for index, (turn, call) in enumerate(calls):
        protocol, body = protocol_of(call.request), call.response.body
        if not (protocol and call.response.ok and isinstance(body, dict)):
            continue
        results = [
            result
            for call_id in dict(calls_in(body))
            for result in _new_results(call_id, carried[index], carried[index + 1 :])
        ]
        try:
            parsed = parse_messages(protocol, reveal(_messages(protocol, body, results)), "")
        except AgentbenchError:
            continue  # the agent's own client could not have read it either
        found = tuple(step for step in parsed if isinstance(step, AssistantStep))
        steps[turn] = steps.get(turn, ()) + found
    return steps


def _by_call(body: Any) -> dict[str, list[Any]]:
    results: dict[str, list[Any]] = {}
    for call, result in results_in(body):
        results.setdefault(call, []).append(result)
    return results


def _new_results(
    call: str, own: dict[str, list[Any]], later: Sequence[dict[str, list[Any]]]
) -> list[Any]:
    """Ids are not always unique, so results that the call's own request held are not its own."""
    for request in later:
        results = list(request.get(call, ()))
        for earlier in own.get(call, ()):
            if earlier in results:
                results.remove(earlier)
        if results:
            return results
    return []


def _messages(protocol: Protocol, response: Any, results: list[Any]) -> list[Any]:
    match protocol:
        case "openai-chat":
            first = objects(response.get("choices"))[:1]
            return [*objects([choice.get("message") for choice in first]), *results]
        case "openai-responses":
            return [*objects(response.get("output")), *results]
        case "anthropic":
            reply = {"role": "assistant", "content": response.get("content")}
            return [reply, {"role": "user", "content": results}] if results else [reply]
