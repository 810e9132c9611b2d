"""OpenAI's responses."""

from collections.abc import Iterable, Iterator
from typing import Any

from agentbench.protocols.streams import sse
from agentbench.protocols.streams.sse import Event

_Named = Iterator[tuple[str, dict[str, Any]]]

# By the type of a part or an item: the name of its events, and the key that they fill.
_PARTS = {
    "output_text": ("output_text", "text"),
    "refusal": ("refusal", "refusal"),
    "reasoning_text": ("reasoning_text", "text"),
    "summary_text": ("reasoning_summary_text", "text"),
}
_CALLS = {
    "function_call": ("function_call_arguments", "arguments"),
    "custom_tool_call": ("custom_tool_call_input", "input"),
    "mcp_call": ("mcp_call_arguments", "arguments"),
}
_LISTS = {"summary": "reasoning_summary_part", "content": "content_part"}


def assemble(stream: Iterable[Event]) -> dict[str, Any]:
    items = []
    for event in stream:
        match event.get("type"):
            case "response.output_item.done":
                items.append(event["item"])
            case "response.completed" | "response.incomplete":
                # Some providers leave the output out of the last event.
                response: dict[str, Any] = event["response"]
                return response | {"output": response.get("output") or items}
            case "response.failed":
                raise sse.failed(event["response"].get("error"))
            case "error":
                raise sse.failed(event.get("error") or event)
    raise sse.cut_short()


def events(response: dict[str, Any]) -> Iterator[Event]:
    for number, (name, data) in enumerate(_response(response)):
        yield {"type": f"response.{name}", "sequence_number": number, **data}


def _response(response: dict[str, Any]) -> _Named:
    begun: dict[str, Any] = response | {"status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(response["output"]):
        for name, data in _item(item):
            yield name, {"output_index": index, **data}
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    yield ending, {"response": response}


def _item(item: dict[str, Any]) -> _Named:
    at = {"item_id": item.get("id")}
    lists = [key for key in _LISTS if item.get(key) and item["type"] in ("message", "reasoning")]
    begun: dict[str, Any] = item | {key: [] for key in lists}
    if "status" in item:
        begun["status"] = "in_progress"
    if item["type"] in _CALLS:
        name, key = _CALLS[item["type"]]
        yield "output_item.added", {"item": begun | {key: ""}}
        yield f"{name}.delta", at | {"delta": item[key]}
        yield f"{name}.done", at | {"name": item.get("name"), key: item[key]}
    else:
        yield "output_item.added", {"item": begun}
    for key in lists:
        for index, part in enumerate(item[key]):
            for name, data in _part(part, _LISTS[key]):
                yield name, at | {f"{key}_index": index} | data
    yield "output_item.done", {"item": item}


def _part(part: dict[str, Any], kind: str) -> _Named:
    if part["type"] in _PARTS:
        name, key = _PARTS[part["type"]]
        is_text = name == "output_text"
        yield f"{kind}.added", {"part": part | {key: ""} | ({"annotations": []} if is_text else {})}
        logprobs = {"logprobs": part.get("logprobs") or []} if is_text else {}
        yield f"{name}.delta", {"delta": part[key], **logprobs}
        for index, annotation in enumerate(part.get("annotations") or ()):
            yield f"{name}.annotation.added", {"annotation_index": index, "annotation": annotation}
        yield f"{name}.done", {key: part[key], **logprobs}
    else:
        yield f"{kind}.added", {"part": part}
    yield f"{kind}.done", {"part": part}
