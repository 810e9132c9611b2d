"""Lists of messages, in a format that is named or is told from each message."""

from collections.abc import Callable
from typing import Any

from agentbench.errors import InvalidFileError
from agentbench.models import validate
from agentbench.trace.formats import (
    ai_sdk,
    anthropic,
    bedrock,
    gemini,
    genai,
    langchain,
    openai_chat,
    openai_responses,
    pydantic_ai,
    smolagents,
)
from agentbench.trace.formats.conversation import Conversation
from agentbench.trace.formats.shape import FormatError, Object, each, expect
from agentbench.trace.model import AssistantStep, Trace, UserStep

Reader = Callable[[Conversation, Object], None]

READERS: dict[str, Reader] = {
    "openai-chat": openai_chat.read_message,
    "openai-responses": openai_responses.read_message,
    "anthropic": anthropic.read_message,
    "langchain": langchain.read_message,
    "ai-sdk": ai_sdk.read_message,
    "pydantic-ai": pydantic_ai.read_message,
    "gemini": gemini.read_message,
    "bedrock": bedrock.read_message,
}
_NOT_IN_CHAT = frozenset(("type", "parts", "toolInvocations"))


def parse_messages(tag: str, messages: list[Any], source: str) -> list[UserStep | AssistantStep]:
    """The steps of a conversation, without its system prompts. `source` names it in errors."""
    if tag not in READERS:
        raise InvalidFileError(
            f"{source}: {tag!r} is not a message format. Use one of {', '.join(READERS)}."
        )
    return read_steps(READERS[tag], messages, source)


def read_steps(read: Reader, messages: list[Any], source: str) -> list[UserStep | AssistantStep]:
    conversation = Conversation()
    try:
        each(expect(messages, list, "messages"), "messages", lambda m: read(conversation, m))
    except FormatError as error:
        raise error.in_file(source) from None
    return list(validate(Trace, {"name": "messages", "steps": conversation.steps}, source).steps)


def read_any_message(conversation: Conversation, message: Object) -> None:
    """Each message is judged alone: plain text reads the same in all, and proxies mix formats."""
    is_plain = isinstance(message.get("content"), str | None) and _NOT_IN_CHAT.isdisjoint(message)
    if is_plain and not smolagents.recognises(message):
        openai_chat.read_message(conversation, message)
        return
    for dialect in (pydantic_ai, smolagents, langchain, genai, ai_sdk, anthropic, openai_responses):
        if dialect.recognises(message):
            dialect.read_message(conversation, message)
            return
    openai_chat.read_message(conversation, message)
