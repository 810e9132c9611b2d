"""Assembles a streamed response into the object that it stands for, and streams one again.

The agent is served the assembled response in every mode, so a recording and its replays reach it
in the same pieces, and a key that a stream splits is found before any of it is passed on.
"""

from typing import Any

from agentbench.cassette.conversation import Protocol
from agentbench.gateway.streams import anthropic, chat, responses, sse
from agentbench.gateway.streams.sse import BrokenStreamError

_ASSEMBLERS = {
    "openai-chat": chat.assemble,
    "openai-responses": responses.assemble,
    "anthropic": anthropic.assemble,
}


def assemble(protocol: Protocol, stream: str) -> dict[str, Any]:
    """Raises BrokenStreamError if the stream is cut short, malformed or reports an error."""
    try:
        response = _ASSEMBLERS[protocol](sse.read_events(stream))
        restream(protocol, response, {})
    except (AttributeError, LookupError, TypeError):
        raise BrokenStreamError(f"sent a stream that is not in the {protocol} format") from None
    return response


def restream(protocol: Protocol, response: dict[str, Any], request: dict[str, Any]) -> str:
    match protocol:
        case "openai-chat":
            return sse.write_events(chat.events(response, usage=chat.wants_usage(request)))
        case "openai-responses":
            return sse.write_events(responses.events(response))
        case "anthropic":
            return sse.write_events(anthropic.events(response))
