"""Vercel AI SDK messages (model and UI messages, version 4 onwards) and Mastra's stored ones."""

from typing import Any

from agentbench.trace.formats import chat_messages
from agentbench.trace.formats.conversation import Conversation, answer
from agentbench.trace.formats.message_parts import (
    is_instruction,
    part_types,
    read_content,
    result_value,
)
from agentbench.trace.formats.shape import Object, each, first_of, optional, required

_FAILURES = ("error-text", "error-json", "execution-denied")


def recognises(message: Object) -> bool:
    content = message.get("content")
    return (
        "parts" in message
        or "toolInvocations" in message
        or (isinstance(content, dict) and "parts" in content)
        or any(kind.startswith("tool-") for kind in part_types(content))
    )


def read_message(conversation: Conversation, message: Object) -> None:
    role = message.get("role")
    if is_instruction(role):
        return
    content = message.get("content")
    body = content if isinstance(content, dict) and "parts" in content else message
    parts = optional(body, "parts", list)
    conversation.end_response()
    read_content(conversation, role, parts or body.get("content"), _read_part)
    if "tool-invocation" not in part_types(parts):
        calls = optional(body, "toolInvocations", list)
        each(calls, "toolInvocations", lambda call: _read_invocation(conversation, call))
    chat_messages.read_calls_if_none(conversation, message)


def _read_part(conversation: Conversation, part: Object) -> bool:
    kind = str(part.get("type"))
    if kind == "step-start":
        conversation.end_response()
    elif kind == "tool-invocation" and "toolInvocation" in part:
        _read_invocation(conversation, required(part, "toolInvocation", dict))
    elif kind == "dynamic-tool":
        _read_invocation(conversation, part)
    elif kind.startswith("tool-") and "state" in part:
        _read_invocation(conversation, part | {"toolName": kind.removeprefix("tool-")})
    elif kind == "tool-call":
        arguments = first_of(part, "input", "args")
        conversation.call(part.get("toolCallId"), part.get("toolName"), arguments)
    elif kind in ("tool-result", "tool-error"):
        value, failed = _unwrapped(part)
        conversation.result(part.get("toolCallId"), value, error=failed, name=part.get("toolName"))
    else:
        return kind.startswith(("data-", "tool-approval-"))
    return True


def _read_invocation(conversation: Conversation, part: Object) -> None:
    """A UI message holds a call and its outcome in one part."""
    arguments = first_of(part, "input", "args", "rawInput")
    call = conversation.call(part.get("toolCallId"), part.get("toolName"), arguments)
    state = part.get("state")
    if state in ("output-error", "output-denied"):
        answer(call, part.get("errorText"), error=True)
    elif state in ("output-available", "result") or "result" in part:
        answer(call, first_of(part, "output", "result"), error=part.get("isError") is True)


def _unwrapped(part: Object) -> tuple[Any, bool]:
    output = part.get("output")
    kind = output.get("type") if isinstance(output, dict) else None
    if isinstance(output, dict) and kind in ("text", "json", "content", *_FAILURES):
        value = output.get("reason" if kind == "execution-denied" else "value", output)
        return result_value(value) if kind == "content" else value, kind in _FAILURES
    failed = part["type"] == "tool-error" or part.get("isError") is True
    return first_of(part, "output", "result", "error"), failed
