"""Finds the messages in a request, a response, both together, or a graph's state."""

from collections.abc import Callable
from typing import Any

from agentbench.files import unwrapped
from agentbench.models import table
from agentbench.trace.formats.shape import FormatError, Object, each, expect, first_of, required

# The keys that hold messages, in conversation order.
_MESSAGE_LISTS = ("messages", "traj", "contents", "input", "output")
_STATES = ("values", "channel_values")
# Bedrock's batch jobs and invocation logs have their own names for a request and its response.
_REQUESTS = ("request", "modelInput", "inputBodyJson")
_RESPONSES = ("response", "modelOutput", "outputBodyJson")


def holds_messages(body: Any) -> bool:
    return isinstance(body, dict) and (
        any(isinstance(body.get(key), list) for key in (*_MESSAGE_LISTS, "choices", "candidates"))
        or isinstance(body.get("contents"), str | dict)
        or "message" in table(body, "output")
        or "inputBodyJson" in table(body, "input")
        or any(holds_messages(unwrapped(body.get(k))) for k in (*_STATES, *_REQUESTS, *_RESPONSES))
    )


def read_body(
    body: Object, read: Callable[[Object], None], note_model: Callable[[Any], None]
) -> None:
    """Calls `read` on every message. Raises FormatError rather than leave a response out."""
    if body.get("previous_response_id"):
        raise FormatError(
            "continues a conversation that only OpenAI holds. Export all of its items."
        ).within("previous_response_id")
    note_model(first_of(body, "model", "modelId", "modelVersion", "model_version"))
    if "inputBodyJson" in table(body, "input"):
        body = body["input"] | {"outputBodyJson": "not logged"} | table(body, "output")
    _read_own_messages(body, read)
    is_exchange = any(key in body for key in _REQUESTS)
    for key in (*_STATES, *_REQUESTS, *_RESPONSES):
        inner = _joined_chunks(unwrapped(body.get(key))) if is_exchange else body.get(key)
        try:
            if isinstance(inner, dict) and "role" in inner:
                read(inner)
            elif "role" in table(inner, "content"):  # ADK's form of Gemini's response
                read(table(inner, "content"))
            elif holds_messages(inner):
                read_body(table(inner), read, note_model)
            elif inner and is_exchange and key in _RESPONSES and not _is_failure(inner):
                raise FormatError("is not a response that import knows. Save its whole JSON body.")
        except FormatError as error:
            raise error.within(key) from None


def _read_own_messages(body: Object, read: Callable[[Object], None]) -> None:
    has_history = bool(first_of(body, "messages", "traj"))
    for key in _MESSAGE_LISTS:
        value = body.get(key)
        if key == "output" and "role" in table(value, "message"):
            each([table(value, "message")], "output.message", read)
        elif value is None or (key in ("input", "output") and has_history):
            continue  # those are fields of a graph's own state
        elif key == "contents":
            each(map(_content, value if isinstance(value, list) else [value]), key, read)
        elif key == "input" and isinstance(value, str):
            read({"role": "user", "content": value})
        else:
            each(expect(value, list, key), key, read)
    if body.get("choices"):
        first = required(body, "choices", list)[:1]
        each(first, "choices", lambda choice: read(required(choice, "message", dict)))
    if isinstance(body.get("candidates"), list) and (content := _first_content(body)):
        each([content | {"role": "model"}], "candidates", read)


def _content(value: Any) -> Any:
    """Gemini takes a text or a part for a content, and a content with no role as the user's."""
    if isinstance(value, str):
        value = {"text": value}
    if isinstance(value, dict) and "parts" not in value and "role" not in value:
        value = {"parts": [value]}
    if isinstance(value, dict) and value.get("role") in (None, "function"):
        value = value | {"role": "user"}
    return value


def _first_content(response: Any) -> Object:
    candidates = table(response).get("candidates")
    return table(candidates[0], "content") if candidates and isinstance(candidates, list) else {}


def _joined_chunks(value: Any) -> Any:
    """The one response that a list of Gemini's streamed chunks stands for."""
    if not (isinstance(value, list) and value and "candidates" in table(value[0])):
        return value
    contents = (_first_content(chunk) for chunk in value)
    parts = [part for each in contents for part in expect(each.get("parts") or [], list, "parts")]
    # Parts of the type "text" are joined with nothing between them.
    typed = [part | {"type": "text"} if "text" in table(part) else part for part in parts]
    return table(value[0]) | {"candidates": [{"content": {"parts": typed}}]}


def _is_failure(response: Any) -> bool:
    return bool(first_of(table(response), "error", "promptFeedback", "prompt_feedback"))
