"""Assembles a streamed response into the object that it stands for, and streams one again.

The agent is served the assembled response in every mode, so a recording and its replays reach it
in the same pieces, and a key that a stream splits is found before any of it is passed on.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentbench.protocols.recognition import Protocol
from agentbench.protocols.streams import anthropic, chat, responses, sse
from agentbench.protocols.streams.sse import BrokenStreamError

_ASSEMBLERS = {
    "openai-chat": chat.assemble,
    "openai-responses": responses.assemble,
    "anthropic": anthropic.assemble,
}


def assemble(protocol: Protocol, stream: str) -> dict[str, Any]:
    """Raises BrokenStreamError if the stream is cut short, malformed or reports an error."""
    with _in_format(protocol):
        response = _ASSEMBLERS[protocol](sse.read_events(stream))
    restream(protocol, response, {})  # what could not be served must not be recorded
    return response


def restream(protocol: Protocol, response: dict[str, Any], request: dict[str, Any]) -> str:
    with _in_format(protocol):
        match protocol:
            case "openai-chat":
                events = chat.events(response, usage=chat.wants_usage(request))
            case "openai-responses":
                events = responses.events(response)
            case "anthropic":
                events = anthropic.events(response)
        return sse.write_events(events)


@contextmanager
def _in_format(protocol: Protocol) -> Iterator[None]:
    """The protocols' modules take the documented shapes for granted."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError):
        raise BrokenStreamError(f"sent a stream that is not in the {protocol} format") from None
