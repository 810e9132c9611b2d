"""OpenAI's chat completions."""

from collections.abc import Iterable, Iterator
from typing import Any

from agentbench.protocols.streams import sse
from agentbench.protocols.streams.sse import DONE, Event

# Some providers repeat these in every chunk. All other text comes in pieces.
_WHOLE = ("role", "id", "type", "name", "format")


def wants_usage(request: dict[str, Any]) -> bool:
    options = request.get("stream_options")
    return isinstance(options, dict) and bool(options.get("include_usage"))


def assemble(chunks: Iterable[Event]) -> dict[str, Any]:
    response: dict[str, Any] = {}
    choices: dict[int, dict[str, Any]] = {}
    done = False
    for chunk in chunks:
        if done := chunk is DONE:
            break
        if chunk.get("error"):
            raise sse.failed(chunk["error"])
        for key, value in chunk.items():
            # Azure opens with a chunk whose id and model are empty.
            if not response.get(key) or (key == "usage" and value):
                response[key] = value
        for piece in chunk.get("choices") or ():
            index = piece.get("index", 0)
            _add_piece(choices.setdefault(index, {"index": index, "message": {}}), piece)
    if not choices or not (done or all(choice.get("finish_reason") for choice in choices.values())):
        raise sse.cut_short()
    for choice in choices.values():
        choice.setdefault("logprobs", None)
        choice["message"].setdefault("role", "assistant")
        for call in choice["message"].get("tool_calls") or ():
            call.pop("index", None)
    return response | {
        "object": "chat.completion",
        "choices": [choices[i] for i in sorted(choices)],
    }


def _add_piece(choice: dict[str, Any], piece: dict[str, Any]) -> None:
    for key, value in piece.items():
        if key == "delta":
            _merge(choice["message"], value or {})
        elif key == "logprobs":
            _merge(choice, {key: value})
        elif key != "message" and (value or key not in choice):
            choice[key] = value


def _merge(whole: dict[str, Any], delta: dict[str, Any]) -> None:
    for key, value in delta.items():
        held = whole.get(key)
        if value is None:
            whole[key] = held
        elif isinstance(value, list):
            whole[key] = held or []
            for item in value:
                _merge_item(whole[key], item, is_call=key == "tool_calls")
        elif isinstance(value, dict):
            whole[key] = held or {}
            _merge(whole[key], value)
        elif isinstance(value, str) and held:
            if key not in _WHOLE or (key == "name" and value != held):
                whole[key] = sse.joined(held, value)
        else:
            whole[key] = value


def _merge_item(items: list[Any], item: Any, *, is_call: bool) -> None:
    if not (isinstance(item, dict) and (is_call or "index" in item)):
        items.append(item)
        return
    held = next((old for old in reversed(items) if old.get("index") == item.get("index")), None)
    # Some providers give every call the same index, or none, and tell them apart by id.
    if held is None or any(
        item.get(k) and held.get(k) and item[k] != held[k] for k in ("id", "type")
    ):
        items.append(held := {})
    _merge(held, item)


def events(response: dict[str, Any], *, usage: bool) -> Iterator[Event]:
    head = response | {"object": "chat.completion.chunk"}
    if "usage" in head:
        head["usage"] = None
    for choice in response["choices"]:
        for piece in _pieces(choice):
            blank: dict[str, Any] = {
                "index": choice["index"],
                "delta": {},
                "logprobs": None,
                "finish_reason": None,
            }
            yield head | {"choices": [blank | piece]}
    if usage and response.get("usage"):
        yield head | {"choices": [], "usage": response["usage"]}
    yield DONE


def _pieces(choice: dict[str, Any]) -> Iterator[dict[str, Any]]:
    message = choice["message"]
    parts = {key: value for key, value in message.items() if value and key != "role"}
    opening = {key: value for key, value in message.items() if key not in parts}
    yield {
        "delta": opening
        | ({"content": ""} if "content" in parts and isinstance(parts["content"], str) else {})
    }
    calls = parts.pop("tool_calls", ())
    # Reasoning comes before the reply.
    for key in sorted(parts, key=lambda key: key == "content"):
        yield {"delta": {key: parts[key]}}
    for index, call in enumerate(calls):
        function = call.get("function") or {}
        if arguments := function.get("arguments"):
            begun = call | {"function": function | {"arguments": ""}}
            yield {"delta": {"tool_calls": [{"index": index, **begun}]}}
            call = {"function": {"arguments": arguments}}
        yield {"delta": {"tool_calls": [{"index": index, **call}]}}
    yield {key: value for key, value in choice.items() if key != "message"}
