"""HTTP messages, and their conversion to and from a cassette's."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs, unquote

from agentbench.cassette.format import JSON, Encoding, Request, Response
from agentbench.errors import InvalidFileError
from agentbench.files import encode, parse_json
from agentbench.protocols.recognition import protocol_of
from agentbench.protocols.streams import restream
from agentbench.protocols.streams.sse import BrokenStreamError

MAX_BODY_BYTES = 64 * 1024 * 1024
EVENTS = "text/event-stream"

_LEVELS_IN_CASSETTE = 8


class NoAnswerError(Exception):
    """The service gave no usable response. The message completes "The provider ..."."""


@dataclass(frozen=True)
class Incoming:
    """A request as the agent sent it. The path and query are still percent-encoded."""

    service: str
    method: str
    path: str
    query: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    data: bytes = b""


@dataclass(frozen=True)
class Outgoing:
    status: int
    data: bytes
    headers: Mapping[str, str]


def read_request(incoming: Incoming) -> Request:
    data = incoming.data
    # Clients draw a new boundary for every upload.
    if boundary := re.search(r'boundary="?([^";]+)', incoming.headers.get("content-type", "")):
        data = data.replace(b"--" + encode(boundary[1]), b"--boundary")
    encoding, body = read_body(data)
    return Request(
        service=incoming.service,
        method=incoming.method,
        path=unquote(incoming.path),
        query=parse_qs(incoming.query, keep_blank_values=True),
        encoding=encoding,
        body=body,
    )


def read_body(data: bytes) -> tuple[Encoding, Any]:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return "base64", base64.b64encode(data).decode()
    if text.lstrip()[:1] in ("{", "["):
        with suppress(InvalidFileError, ValueError):
            # Parsed as deep down as a cassette holds it, to keep within the limit on nesting.
            value = parse_json("[" * _LEVELS_IN_CASSETTE + text + "]" * _LEVELS_IN_CASSETTE, "")
            for _ in range(_LEVELS_IN_CASSETTE):
                [value] = value
            return "json", value
    return "text", text


def write_response(response: Response, request: Request) -> Outgoing:
    if response.streamed and (protocol := protocol_of(request)):
        try:
            data = encode(restream(protocol, response.body, request.body))
        except BrokenStreamError:
            raise InvalidFileError(
                "A streamed response in the cassette is damaged. Run with --mode record."
            ) from None
        return Outgoing(response.status, data, {"Content-Type": f"{EVENTS}; charset=utf-8"})
    match response.encoding:
        case "json":
            data = encode(json.dumps(response.body, ensure_ascii=False))
        case "text":
            data = encode(response.body)
        case "base64":
            data = base64.b64decode(response.body)
    return Outgoing(response.status, data, {"Content-Type": response.content_type})


def json_reply(body: Any) -> Outgoing:
    return Outgoing(200, json.dumps(body).encode(), {"Content-Type": JSON})


def refusal(message: str, status: int = 400) -> Outgoing:
    """An error that OpenAI's and Anthropic's clients both show. They do not retry a 400."""
    error = {"type": "error", "error": {"type": "agentbench", "message": f"agentbench: {message}"}}
    return Outgoing(status, json.dumps(error).encode(), {"Content-Type": JSON})
