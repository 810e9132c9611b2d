"""A stream of text in a format that we do not know: server-sent events, or JSON lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

from agentbench.cassette.fragments import rewritten
from agentbench.files import unwrapped
from agentbench.protocols.framing import Event, Framing

_TYPES = re.compile(r"text/event-stream|application/(x-)?(ndjson|jsonl|json-seq|jsonlines)")
_LINE = re.compile(r"(data: ?)?([^\r\n]*)(\r\n|\r|\n|\Z)")


class Lines(Framing):
    """Each line is an event."""

    content_type = "text/event-stream"
    keep_alive = b""

    def is_stream(self, content_type: str, data: bytes) -> bool:
        return _TYPES.match(content_type) is not None

    def complete(self, data: bytes) -> int:
        return max(data.rfind(b"\n"), data.rfind(b"\r")) + 1

    def read(self, data: bytes) -> Iterator[Event]:
        return _read(data.decode(errors="surrogateescape"))

    def write(self, events: Iterable[Event]) -> bytes:
        return "".join(map(_written, events)).encode(errors="surrogateescape")


LINES = Lines()


def rewritten_lines(stream: str, change: Callable[[str], str]) -> str:
    """`stream` with `change` applied to the texts that it spells, however they are split."""
    before = list(_read(stream))
    after = rewritten(before, change)
    lines = (match[0] for match in _LINE.finditer(stream) if match[0])
    edits = zip(lines, before, after, strict=True)
    return "".join(line if old == new else _written(new) for line, old, new in edits)


def _read(stream: str) -> Iterator[Event]:
    for match in _LINE.finditer(stream):
        if match[0]:
            field, text, end = match.groups("")
            yield {"field": field, "data" if field else "line": unwrapped(text), "end": end}


def _written(event: Event) -> str:
    value = event.get("data", event.get("line"))
    return f"{event['field']}{value if isinstance(value, str) else json.dumps(value)}{event['end']}"
