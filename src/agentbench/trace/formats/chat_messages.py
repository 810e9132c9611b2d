"""OpenAI chat messages, and the variant in which a call is flat and a result names it in `id`."""

from agentbench.trace.formats.conversation import Conversation
from agentbench.trace.formats.message_parts import is_instruction, read_content, result_value
from agentbench.trace.formats.shape import Object, each, first_of, optional, required


def read_message(conversation: Conversation, message: Object) -> None:
    role, content = message.get("role"), message.get("content")
    if role == "assistant":
        conversation.begin_response()
        if content is None and "audio" in message:
            content = optional(message, "audio", dict).get("transcript")
        read_content(conversation, role, content or message.get("refusal"))
        read_calls(conversation, message)
    elif role in ("tool", "function"):
        conversation.result(
            first_of(message, "tool_call_id", "toolCallId", "id"),
            result_value(content),
            error=message.get("error") is True or message.get("is_error") is True,
            name=first_of(message, "name", "tool_name"),
        )
        conversation.end_response()
    elif not is_instruction(role):
        read_content(conversation, role, content)
        if message.get("tool_calls"):
            # In a simulation the user may have tools too. They are not the agent's actions.
            each(
                required(message, "tool_calls", list),
                "tool_calls",
                lambda call: conversation.users_call(call.get("id")),
            )


def read_calls(conversation: Conversation, message: Object) -> None:
    key = "toolCalls" if "toolCalls" in message else "tool_calls"
    if message.get(key):
        each(required(message, key, list), key, lambda call: _read_call(conversation, call))
    elif message.get("function_call"):
        _read_call(conversation, required(message, "function_call", dict))


def read_calls_if_none(conversation: Conversation, message: Object) -> None:
    """Reads `tool_calls` that a proxy added to another format, unless they are duplicates."""
    if message.get("role") == "assistant" and not conversation.has_open_calls:
        read_calls(conversation, message)


def _read_call(conversation: Conversation, call: Object) -> None:
    inner = optional(call, "function", dict) or optional(call, "custom", dict) or call
    arguments = first_of(inner, "arguments", "args", "input", "parameters")
    conversation.call(call.get("id"), inner.get("name"), arguments)
