"""Gemini's contents, whose fields may be in camelCase or snake_case."""

from typing import Any

from pydantic.alias_generators import to_camel

from agentbench.trace.formats.conversation import Conversation, answer
from agentbench.trace.formats.message_parts import text_of
from agentbench.trace.formats.shape import Object, each, expect, first_of, optional

_MEDIA = ("inlineData", "fileData")
_NOT_CONTENT = ("thought", "thoughtSignature", "partMetadata", "mediaResolution", "videoMetadata")
_CODE_TOOL = "code_execution"


def fields(value: Object) -> Object:
    """By their camelCase names, without the nulls that the Python SDK writes for unset ones."""
    return {to_camel(k) if "_" in k else k: item for k, item in value.items() if item is not None}


def read_message(conversation: Conversation, message: Object) -> None:
    """The model's contents in a row are one response, since clients keep a stream's chunks."""
    role = message.get("role")
    if role == "system":
        return
    said: list[Object] = []

    def flush() -> None:
        if said and role in ("model", "assistant"):
            conversation.continue_text(text_of(said, ""))
        elif said:
            conversation.user(text_of(said, "\n"))
        said.clear()

    def read(given: Object) -> None:
        part = fields(given)
        if "functionCall" in part or "executableCode" in part:
            flush()
        if not (_read_tool_part(conversation, part) or part.get("thought")):
            content = {key: value for key, value in part.items() if key not in _NOT_CONTENT}
            if content:
                said.append({"type": "media", **content} if content.keys() & _MEDIA else content)

    each(optional(message, "parts", list), "parts", read)
    flush()


def _read_tool_part(conversation: Conversation, part: Object) -> bool:
    if "functionCall" in part:
        _read_call(conversation, fields(expect(part["functionCall"], dict, "functionCall")))
    elif "functionResponse" in part:
        result = expect(part["functionResponse"], dict, "functionResponse")
        value, failed = _outcome(result.get("response"))
        conversation.result(result.get("id"), value, error=failed, name=result.get("name"))
        conversation.end_response()
    elif "executableCode" in part:
        code = expect(part["executableCode"], dict, "executableCode")
        conversation.add_call(_CODE_TOOL, {"code": code.get("code")})
    elif "codeExecutionResult" in part and (call := conversation.last_call):
        ran = expect(part["codeExecutionResult"], dict, "codeExecutionResult")
        answer(call, ran.get("output") or "", error=ran.get("outcome") != "OUTCOME_OK")
    else:
        return False
    return True


def _read_call(conversation: Conversation, given: Object) -> None:
    """Vertex can stream a call in several parts, of which only the first has the name."""
    call = conversation.last_call
    if given.get("name") or call is None:
        call = conversation.call(given.get("id"), given.get("name"), given.get("args"))

    def add(piece: Object) -> None:
        piece, key = fields(piece), str(first_of(piece, "jsonPath", "json_path")).removeprefix("$.")
        value = first_of(piece, "stringValue", "numberValue", "boolValue")
        if isinstance(value, str):
            value = str(call["arguments"].get(key, "")) + value
        call["arguments"] = call["arguments"] | {key: value}

    each(optional(given, "partialArgs", list), "partialArgs", add)


def _outcome(response: Any) -> tuple[Any, bool]:
    """The API takes only an object, so clients put any other result under one key."""
    if not isinstance(response, dict):
        return response, False
    if len(response) == 1 and response.keys() <= {"result", "output", "return_value", "error"}:
        return next(iter(response.values())), bool(response.get("error"))
    return response, False
