"""Messages of Bedrock's Converse API, which Strands also keeps."""

from typing import Any

from agentbench.trace.formats.conversation import Conversation
from agentbench.trace.formats.message_parts import is_instruction, read_content, result_value
from agentbench.trace.formats.shape import Object, optional, required

_LEFT_OUT = ("reasoningContent", "cachePoint")
_MEDIA = ("image", "document", "video", "audio")


def read_message(conversation: Conversation, message: Object) -> None:
    role = message.get("role")
    if role == "assistant":
        conversation.begin_response()
    if not is_instruction(role):
        parts = [part for block in optional(message, "content", list) for part in _typed(block)]
        read_content(conversation, role, parts, _read_block)


def _typed(block: Any) -> list[Any]:
    """A block is named by its key, where other formats give a part a type."""
    match block:
        case {"citationsContent": {"content": list(texts)}}:
            return [part for text in texts for part in _typed(text)]
        case {"guardContent": {"text": {"text": text}}} | {"text": text}:
            return [{"type": "text", "text": text}]
        case dict() if block.keys() & _LEFT_OUT:
            return []
        case dict() if kinds := block.keys() & _MEDIA:
            return [block | {"type": min(kinds)}]
    return [block]


def _read_block(conversation: Conversation, block: Object) -> bool:
    if "toolUse" in block:
        call = required(block, "toolUse", dict)
        conversation.call(call.get("toolUseId"), call.get("name"), call.get("input"))
    elif "toolResult" in block:
        result = required(block, "toolResult", dict)
        match result.get("content"):
            case [{"json": value}]:
                pass
            case content:
                value = result_value(content)
        conversation.result(result.get("toolUseId"), value, error=result.get("status") == "error")
    else:
        return False
    return True
