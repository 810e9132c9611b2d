"""How a stream's bytes divide into events, and the ways in which a stream can be broken."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from agentbench.errors import InvalidFileError
from agentbench.files import parse_json

Event = dict[str, Any]


class Framing(ABC):
    content_type: str
    keep_alive: bytes  # may be sent before or between events, and clients ignore it

    @abstractmethod
    def is_stream(self, content_type: str, data: bytes) -> bool:
        """Whether a response that has this type and starts with `data` is a stream."""

    @abstractmethod
    def complete(self, data: bytes) -> int:
        """How many of the bytes received so far are whole events."""

    @abstractmethod
    def read(self, data: bytes) -> Iterator[Event]:
        """Raises BrokenStreamError at an event that cannot be read."""

    @abstractmethod
    def write(self, events: Iterable[Event]) -> bytes: ...


class BrokenStreamError(Exception):
    """The message completes "The provider ..."."""


def cut_short() -> BrokenStreamError:
    return BrokenStreamError("ended its stream before the response was complete")


def failed(error: Any) -> BrokenStreamError:
    detail = error.get("message", error) if isinstance(error, dict) else error
    return BrokenStreamError(f"reported an error within its stream: {detail}")


def parse_event(text: str) -> Event:
    try:
        event = parse_json(text, "")
    except InvalidFileError:
        event = None
    if not isinstance(event, dict):
        raise BrokenStreamError("sent an event that is cut short or is not a JSON object")
    return event


def joined(text: str, more: str) -> str:
    """A provider may split a character's two UTF-16 halves between events."""
    if text and more and "\ud800" <= text[-1] < "\udc00" <= more[0] <= "\udfff":
        whole = (text[-1] + more[0]).encode("utf-16", "surrogatepass").decode("utf-16")
        return text[:-1] + whole + more[1:]
    return text + more
