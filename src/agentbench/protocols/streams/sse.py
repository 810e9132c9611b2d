"""Server-sent events whose data is JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from agentbench.errors import InvalidFileError
from agentbench.files import parse_json

Event = dict[str, Any]
DONE: Event = {}  # stands for `data: [DONE]`, by identity

# Not `splitlines`, which also breaks at characters that JSON may hold unescaped.
_LINE_END = re.compile(r"\r\n|\r|\n")


class BrokenStreamError(Exception):
    """The message completes "The provider ..."."""


def cut_short() -> BrokenStreamError:
    return BrokenStreamError("ended its stream before the response was complete")


def failed(error: Any) -> BrokenStreamError:
    detail = error.get("message", error) if isinstance(error, dict) else error
    return BrokenStreamError(f"reported an error within its stream: {detail}")


def joined(text: str, more: str) -> str:
    """A provider may split a character's two UTF-16 halves between events."""
    if text and more and "\ud800" <= text[-1] < "\udc00" <= more[0] <= "\udfff":
        whole = (text[-1] + more[0]).encode("utf-16", "surrogatepass").decode("utf-16")
        return text[:-1] + whole + more[1:]
    return text + more


def read_events(stream: str) -> Iterator[Event]:
    data: list[str] = []
    for line in [*_LINE_END.split(stream.removeprefix("\ufeff")), ""]:
        if line.startswith("data:"):
            data.append(line[5:])
        elif not line:
            if text := "\n".join(data).strip():
                yield _event(text)
            data = []


def _event(text: str) -> Event:
    if text == "[DONE]":
        return DONE
    try:
        event = parse_json(text, "")
    except InvalidFileError:
        event = None
    if not isinstance(event, dict):
        raise BrokenStreamError("sent an event that is cut short or is not a JSON object")
    return event


def write_events(events: Iterable[Event]) -> str:
    return "".join(map(_written, events))


def _written(event: Event) -> str:
    if event is DONE:
        return "data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event and "choices" not in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
