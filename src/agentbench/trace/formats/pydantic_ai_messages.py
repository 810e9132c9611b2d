"""Pydantic AI's requests and responses, as `all_messages_json` writes them."""

from typing import Any

from agentbench.trace.formats.conversation import Conversation
from agentbench.trace.formats.message_parts import text_of
from agentbench.trace.formats.shape import Object, each, required

_MEDIA = ("image-url", "audio-url", "video-url", "document-url", "binary", "uploaded-file")
# Left out of a trace. That includes a retry prompt, unless it is a tool's result.
_LEFT_OUT = ("system-prompt", "thinking", "compaction", "retry-prompt", "retry-feedback")


def recognises(message: Object) -> bool:
    return message.get("kind") in ("request", "response") and "parts" in message


def read_message(conversation: Conversation, message: Object) -> None:
    is_response = message["kind"] == "response"
    if is_response:
        conversation.begin_response()
        conversation.note_model(message.get("model_name"))
    parts = required(message, "parts", list)
    each(parts, "parts", lambda part: _read_part(conversation, part, is_response=is_response))


def _read_part(conversation: Conversation, part: Object, *, is_response: bool) -> None:
    kind, name, content = str(part.get("part_kind")), part.get("tool_name"), part.get("content")
    if kind.endswith("tool-call"):
        conversation.call(part.get("tool_call_id"), name, part.get("args"))
    elif kind.endswith("tool-return") or (kind == "retry-prompt" and name):
        failed = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
        conversation.result(part.get("tool_call_id"), content, error=failed, name=name)
    elif kind == "user-prompt":
        items = content if isinstance(content, list) else [content]
        conversation.user(text_of([each for item in items for each in _typed(item)], "\n"))
    elif is_response and kind not in _LEFT_OUT:
        conversation.say(text_of(_typed(content) if kind in ("text", "file") else [part], ""))


def _typed(item: Any) -> list[Any]:
    match item:
        case {"kind": "cache-point"}:
            return []
        case {"kind": kind} if kind in _MEDIA:
            return [item | {"type": "media"}]
        case {"kind": _, "content": str(text)}:
            return [text]
    return [item]
