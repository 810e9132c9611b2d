"""Messages of the OpenTelemetry GenAI conventions, and the providers' parts that spans pass on."""

from typing import Any

from agentbench.trace.formats import anthropic_messages, chat_messages
from agentbench.trace.formats.conversation import Conversation
from agentbench.trace.formats.message_parts import is_instruction, read_content, result_value
from agentbench.trace.formats.shape import Object, expect, first_of

_CALL_TYPES = ("tool_call", "server_tool_call")
_RESULT_TYPES = ("tool_call_response", "server_tool_call_response")
# Bedrock and Gemini give a part no type, but one key that says what it is.
_CALL_KEYS = ("toolUse", "functionCall", "function_call")
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response")


def recognises(message: Object) -> bool:
    parts = first_of(message, "parts", "content")
    return message.get("role") == "model" or (
        type(parts) is list and any(is_tool_part(part) or _is_thought(part) for part in parts)
    )


def _is_thought(part: Any) -> bool:
    return isinstance(part, dict) and (
        part.get("thought") is True
        or "reasoningContent" in part
        or part.keys() in ({"thoughtSignature"}, {"thought_signature"})
    )


def is_tool_part(part: Any) -> bool:
    return isinstance(part, dict) and (
        part.get("type") in (*_CALL_TYPES, *_RESULT_TYPES)
        or first_of(part, *_CALL_KEYS, *_RESULT_KEYS) is not None
    )


def read_message(conversation: Conversation, message: Object) -> None:
    role = "assistant" if message.get("role") == "model" else message.get("role")
    if is_instruction(role):
        return
    if role == "assistant":
        conversation.begin_response()
    read_content(conversation, role, first_of(message, "parts", "content"), _read_part)
    chat_messages.read_calls_if_none(conversation, message)


def _read_part(conversation: Conversation, part: Object) -> bool:
    kind = part.get("type")
    if kind in _CALL_TYPES:
        arguments = first_of(part, "arguments", "server_tool_call")
        conversation.call(part.get("id"), part.get("name"), arguments)
    elif kind in _RESULT_TYPES:
        value = first_of(part, "response", "result", "server_tool_call_response")
        conversation.result(part.get("id"), result_value(value), name=part.get("name"))
    elif (call := first_of(part, *_CALL_KEYS)) is not None:
        call_id = first_of(expect(call, dict), "toolUseId", "id")
        conversation.call(call_id, call.get("name"), first_of(call, "input", "args"))
    elif (result := first_of(part, *_RESULT_KEYS)) is not None:
        conversation.result(
            first_of(expect(result, dict), "toolUseId", "id"),
            result_value(first_of(result, "content", "response")),
            error=result.get("status") == "error",
            name=result.get("name"),
        )
    else:
        return _is_thought(part) or anthropic_messages.read_block(conversation, part)
    return True
