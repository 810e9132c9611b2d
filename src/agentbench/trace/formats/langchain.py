"""LangChain and LangGraph messages: `model_dump`, `messages_to_dict` and `dumpd` forms."""

from typing import Any

from agentbench.trace.formats import anthropic_messages, chat_messages, responses_items
from agentbench.trace.formats.conversation import Conversation
from agentbench.trace.formats.message_parts import is_instruction, read_content, result_value
from agentbench.trace.formats.shape import Object, each, first_of, optional, required

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": "system",
    "remove": "system",  # an instruction to the graph's state
    "chat": None,
    "generic": None,
}
_CALL_BLOCKS = (
    *("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call"),
    *("function_call", "custom_tool_call"),
)


def recognises(message: Object) -> bool:
    return "lc" in message or ("type" in message and _kind(message["type"]) in _ROLES)


def read_message(conversation: Conversation, message: Object) -> None:
    if "lc" in message:
        name, fields = required(message, "id", list)[-1:], required(message, "kwargs", dict)
        kind = _kind(name[0] if name else None)
    else:
        kind, fields = _kind(message.get("type")), optional(message, "data", dict) or message
    role = _ROLES.get(kind) or fields.get("role") or kind
    if role == "assistant":
        _read_response(conversation, fields)
    elif role == "tool":
        conversation.result(
            fields.get("tool_call_id"),
            result_value(fields.get("content")),
            error=fields.get("status") == "error",
            name=fields.get("name"),
        )
    elif not is_instruction(role):
        read_content(conversation, role, fields.get("content"))


def _kind(name: Any) -> str:
    return str(name).removesuffix("Chunk").removesuffix("Message").lower()


def _read_response(conversation: Conversation, fields: Object) -> None:
    conversation.begin_response()
    conversation.note_model(
        first_of(optional(fields, "response_metadata", dict), "model_name", "model")
    )
    extra = optional(fields, "additional_kwargs", dict)
    parsed = [*optional(fields, "tool_calls", list), *optional(fields, "invalid_tool_calls", list)]
    # A call is written up to three times: parsed, as the provider sent it, and as a block.
    elsewhere = bool(parsed or extra.get("tool_calls") or extra.get("function_call"))

    def read_block(conversation: Conversation, block: Object) -> bool:
        return (elsewhere and block.get("type") in _CALL_BLOCKS) or _read_block(conversation, block)

    content = fields.get("content") or extra.get("refusal")
    read_content(conversation, "assistant", content, read_block)
    if parsed:
        each(parsed, "tool_calls", lambda call: _read_call(conversation, call))
    else:
        chat_messages.read_calls(conversation, extra)


def _read_call(conversation: Conversation, call: Object) -> None:
    conversation.call(call.get("id"), call.get("name"), call.get("args"))


def _read_block(conversation: Conversation, block: Object) -> bool:
    kind = block.get("type")
    if kind in ("tool_call", "server_tool_call"):
        _read_call(conversation, block)
    elif kind == "server_tool_result":
        failed = block.get("status") == "error"
        conversation.result(block.get("tool_call_id"), block.get("output"), error=failed)
    elif responses_items.recognises(block):
        responses_items.read_message(conversation, block)
    else:
        return anthropic_messages.read_block(conversation, block)
    return True
