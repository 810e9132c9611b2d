"""Finds a request that depends on something that only a provider remembers."""

from collections.abc import Iterator, Sequence
from typing import Any

from agentbench.cassette.format import Call, Request
from agentbench.cassette.placeholders import STAND_IN
from agentbench.gateway.messages import Incoming
from agentbench.protocols.recognition import PROVIDERS, objects, protocol_of
from agentbench.trace.redaction import strings_in

_STATELESS = ("openai-chat", "anthropic")


def needs_restart(incoming: Incoming, request: Request, replayed: Sequence[Call]) -> bool:
    """Whether `request` refers to what a replayed response gave, which may be long gone."""
    if not replayed:
        return False
    sent = (incoming.path, incoming.query, *incoming.headers.values())
    if STAND_IN.encode() in incoming.data or any(STAND_IN in text for text in sent):
        return True
    made = [call for call in replayed if call.request.method == "POST" and _is_providers(call)]
    bodies = objects([call.response.body for call in made])
    # Responses, conversations, files, threads and containers are named by their own id.
    kept = objects([c.response.body for c in made if protocol_of(c.request) not in _STATELESS])
    kept += objects([body.get("container") for body in bodies])
    if _ids(kept) & {*request.path.split("/"), *strings_in(request.body)}:
        return True
    items = [item for body in bodies for item in objects(body.get("output"))]
    return bool(_ids(items) & _ids(list(_references(request.body))))


def _is_providers(call: Call) -> bool:
    return call.request.service in PROVIDERS or protocol_of(call.request) is not None


def _ids(items: list[dict[str, Any]]) -> set[str]:
    return {item["id"] for item in items if isinstance(item.get("id"), str) and item["id"]}


def _references(body: Any) -> Iterator[dict[str, Any]]:
    """The items of a request's input that do not carry their own content."""
    for item in objects(body.get("input")) if isinstance(body, dict) else ():
        kind = item.get("type") or ("message" if "role" in item else "item_reference")
        if kind == "item_reference" or (kind == "reasoning" and not item.get("encrypted_content")):
            yield item
