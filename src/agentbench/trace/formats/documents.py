"""Tells which format a file is in, and converts it to ours."""

from typing import Any

from agentbench.trace.formats import atif
from agentbench.trace.formats.conversation import Conversation
from agentbench.trace.formats.messages import read_any_message
from agentbench.trace.formats.otel import spans
from agentbench.trace.formats.shape import FormatError, Object, each, expect, first_of, required

# The keys that hold messages in a request, a response or a saved state, in the order spoken.
_MESSAGE_LISTS = ("messages", "traj", "contents", "input", "output")
_WRAPPERS = ("values", "channel_values", "request", "response")
_UNKNOWN = (
    "is not a trace: it has no steps, and no messages or spans in a known format. "
    "`agentbench import --help` lists the formats."
)


def is_ours(document: Any) -> bool:
    """Also true of a broken trace, so that its faults are named as those of a trace."""
    if not isinstance(document, dict) or atif.recognises(document):
        return False
    if "steps" in document:
        return "name" in document or not _holds_messages(document)
    return "name" in document and not (_holds_messages(document) or spans.holds_spans(document))


def convert(document: Any, name: str) -> Object:
    """The data of a trace called `name`. Raises FormatError rather than leave anything out."""
    conversation = Conversation()
    if isinstance(document, dict) and atif.recognises(document):
        atif.read_trajectory(conversation, document)
    elif isinstance(document, dict) and _holds_messages(document):
        _read_body(conversation, document)
    elif spans.holds_spans(document):
        from agentbench.trace.formats.otel.timeline import read_trace

        read_trace(conversation, document)
    elif isinstance(document, list):
        _read_list(conversation, document)
    else:
        raise FormatError(_UNKNOWN)
    if not conversation.steps:
        raise FormatError("holds no message of a user or an assistant. Export the conversation.")
    return {"name": name, "model": conversation.model, "steps": conversation.steps}


def _read_list(conversation: Conversation, items: list[Any]) -> None:
    first = items[0] if items and isinstance(items[0], dict) else {}
    if first.get("kind") in ("user", "assistant"):
        conversation.steps += items
    elif "role" in first or "type" in first or not items:
        each(items, "", lambda message: read_any_message(conversation, message))
    elif "steps" in first or _holds_messages(first):
        raise FormatError("is a list of conversations. Save each in a file of its own.")
    elif any(key in first for key in ("raw_otel_json", "resourceLogs", "severityNumber")):
        raise FormatError("holds OpenTelemetry log records. Export the run's spans instead.")
    else:
        raise FormatError(_UNKNOWN)


def _holds_messages(body: Any) -> bool:
    return isinstance(body, dict) and (
        any(isinstance(body.get(key), list) for key in (*_MESSAGE_LISTS, "choices"))
        or any(_holds_messages(body.get(key)) for key in _WRAPPERS)
    )


def _read_body(conversation: Conversation, body: Object) -> None:
    """A request, a response, both together, or a graph's state."""

    def read(message: Object) -> None:
        read_any_message(conversation, message)

    if body.get("previous_response_id"):
        raise FormatError(
            "continues a conversation that only OpenAI holds. Export all of its items."
        ).within("previous_response_id")
    conversation.saw_model(body.get("model"))
    has_history = bool(first_of(body, "messages", "traj"))
    for key in _MESSAGE_LISTS:
        value = body.get(key)
        if key in ("input", "output") and has_history:
            continue  # fields of a graph's own state
        if key == "input" and isinstance(value, str):
            conversation.user(value)
        elif value is not None:
            each(expect(value, list, key), key, read)
    if body.get("choices"):
        first = required(body, "choices", list)[:1]
        each(first, "choices", lambda choice: read(required(choice, "message", dict)))
    for key in _WRAPPERS:
        inner = body.get(key)
        try:
            if isinstance(inner, dict) and "role" in inner:
                read(inner)
            elif isinstance(inner, dict):
                _read_body(conversation, inner)
        except FormatError as error:
            raise error.within(key) from None
