"""Anthropic's messages."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from agentbench.errors import InvalidFileError
from agentbench.files import parse_json
from agentbench.protocols.streams import sse
from agentbench.protocols.streams.sse import Event

# By a block's type: the keys whose text comes in deltas named after them.
_TEXTS = {"text": ("text",), "thinking": ("thinking", "signature")}
_ENDING = ("stop_reason", "stop_sequence", "stop_details")
# Holds a tool's input for as long as it is not JSON, which it never becomes if max_tokens cuts it.
_PARTIAL = "partial_json"


def assemble(stream: Iterable[Event]) -> dict[str, Any]:
    message: dict[str, Any] = {}
    for event in stream:
        match event.get("type"):
            case "message_start":
                message = event["message"] | {"content": event["message"].get("content") or []}
            case "content_block_start":
                message["content"].append(event["content_block"])
            case "content_block_delta":
                _add_delta(message["content"][event["index"]], event["delta"])
            case "message_delta":
                counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                message |= {k: v for k, v in event.items() if k not in ("type", "delta", "usage")}
                message |= event["delta"] | {"usage": (message.get("usage") or {}) | counts}
            case "message_stop":
                return message | {"content": [_finished(block) for block in message["content"]]}
            case "error":
                raise sse.failed(event.get("error"))
    raise sse.cut_short()


def _add_delta(block: dict[str, Any], delta: dict[str, Any]) -> None:
    for key, value in delta.items():
        if key == "citation":
            block["citations"] = [*(block.get("citations") or ()), value]
        elif key != "type":
            block[key] = (
                sse.joined(block.get(key) or "", value) if isinstance(value, str) else value
            )


def _finished(block: dict[str, Any]) -> dict[str, Any]:
    finished = {key: value for key, value in block.items() if key != _PARTIAL}
    if text := block.get(_PARTIAL):
        try:
            finished["input"] = parse_json(text, "")
        except InvalidFileError:
            return block
    return finished


def events(message: dict[str, Any]) -> Iterator[Event]:
    ending = {key: message[key] for key in _ENDING if key in message}
    usage = message.get("usage") or {}
    # As from the provider, only the last event counts the output: some clients add the two up.
    begun: dict[str, Any] = {"content": [], "usage": usage | {"output_tokens": 0}} | dict.fromkeys(
        ending
    )
    yield {"type": "message_start", "message": message | begun}
    for index, block in enumerate(message["content"]):
        opening, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if "container" in message:
        ending["container"] = message["container"]
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _split(block: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A block as it starts, and the deltas that complete it."""
    opening, deltas = dict(block), []
    if block.get("citations") and block["type"] == "text":
        opening["citations"] = []
        deltas += [{"type": "citations_delta", "citation": item} for item in block["citations"]]
    for key in _TEXTS.get(block["type"], ()):
        if block.get(key):
            opening[key] = ""
            deltas.append({"type": f"{key}_delta", key: block[key]})
    if block["type"].endswith("tool_use") and (block.get("input") or _PARTIAL in block):
        text = opening.pop(_PARTIAL, None) or json.dumps(block["input"], ensure_ascii=False)
        opening["input"] = {}
        deltas.append({"type": "input_json_delta", _PARTIAL: text})
    return opening, deltas
