"""The messages in which smolagents tells a model, as text, what it called and what came back."""

import ast
import json

from agentbench.trace.formats import chat_messages
from agentbench.trace.formats.conversation import Conversation, answer
from agentbench.trace.formats.message_parts import result_value
from agentbench.trace.formats.shape import FormatError, Object


def recognises(message: Object) -> bool:
    return message.get("role") in ("tool-call", "tool-response")


def read_message(conversation: Conversation, message: Object) -> None:
    text = str(result_value(message.get("content")))
    if message["role"] == "tool-response":
        # One message holds what all the calls of a step returned.
        if (call := conversation.last_call) and "result" not in call:
            failed = text.startswith("Error:") or (
                text.startswith("Call id") and "\nError:" in text
            )
            answer(call, text.removeprefix("Observation:\n"), error=failed)
    elif not conversation.has_open_calls or "result" in (conversation.last_call or {}):
        if conversation.has_open_calls:
            conversation.begin_response()
        try:
            listed = ast.literal_eval(text.removeprefix("Calling tools:").strip())
            calls = json.loads(json.dumps(listed, allow_nan=False))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            raise FormatError("does not list its calls whole. Export it uncut.") from None
        chat_messages.read_calls(conversation, {"tool_calls": calls})
