"""Which requests are model calls, and where each protocol keeps the parts of a conversation."""

from collections.abc import Iterator
from typing import Any

from agentbench.cassette.format import TOOLS, Request
from agentbench.protocols import ModelRequest, recognise

PROVIDERS = ("openai", "azure", "anthropic")


def model_request_of(request: Request) -> ModelRequest | None:
    if request.service == TOOLS:
        return None
    to_provider = request.service in PROVIDERS
    return recognise(request.method, request.path, request.body, to_provider=to_provider)


def protocol_of(request: Request) -> str | None:
    found = model_request_of(request)
    return found.protocol.name if found else None


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in what ought to be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def history_key(body: dict[str, Any]) -> str:
    return "messages" if "messages" in body else "input"


def answered_call(item: dict[str, Any]) -> str | None:
    """The id of the call whose result this message or block carries, if it carries one."""
    if item.get("role") in ("tool", "function"):
        return str(item.get("tool_call_id") or item.get("name"))
    if item.get("type") == "tool_result":
        return str(item.get("tool_use_id"))
    if str(item.get("type")).endswith("_call_output"):
        return str(item.get("call_id"))
    return None


def results_in(body: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The tool results that a request carries, each with the id of its call."""
    for message in objects(body.get(history_key(body))) if isinstance(body, dict) else ():
        for item in (message, *objects(message.get("content"))):
            if (call := answered_call(item)) is not None:
                yield call, item


def calls_in(value: Any) -> Iterator[tuple[str, str]]:
    """The id and tool name of each call in some messages or in a response."""
    if isinstance(value, list):
        for item in value:
            yield from calls_in(item)
    elif isinstance(value, dict):
        named = value.get("function") or value.get("custom") or value
        call = value.get("call_id") or value.get("id")
        if call and isinstance(named, dict) and "name" in named and not answered_call(value):
            yield str(call), str(named["name"])
        for key in ("choices", "message", "tool_calls", "output", "content"):
            yield from calls_in(value.get(key))
        if isinstance(legacy := value.get("function_call"), dict):
            yield str(legacy.get("name")), str(legacy.get("name"))
