"""The messages of one span, with the ids of their calls."""

from dataclasses import dataclass
from typing import Any

from agentbench.trace.formats.conversation import Conversation, answer
from agentbench.trace.formats.readers import read_any_message
from agentbench.trace.formats.shape import FormatError, Object, each


@dataclass(eq=False)
class Requested:
    id: Any
    data: Object
    has_run: bool = False


class Excerpt(Conversation):
    """A result whose call is only in an earlier span goes into `unmatched`."""

    def __init__(self, messages: list[Object]) -> None:
        super().__init__()
        self.calls: list[Requested] = []
        self.unmatched: list[tuple[Any, Any, bool]] = []
        each(messages, "messages", lambda message: read_any_message(self, message))

    def call(self, call_id: Any, name: Any, arguments: Any) -> Object:
        self.calls.append(Requested(call_id, super().call(call_id, name, arguments)))
        return self.calls[-1].data

    def result(self, call_id: Any, value: Any, *, error: bool = False, name: Any = None) -> None:
        try:
            super().result(call_id, value, error=error, name=name)
        except FormatError:
            # Some instrumentations give a call its item's id, and its result the call's id.
            if waiting := next((c for c in self.calls if "result" not in c.data), None):
                answer(waiting.data, value, error=error)
            else:
                self.unmatched.append((call_id, value, error))

    def latest_calls(self) -> list[Object]:
        """The calls, the last response's first, so that a repeated call gets its own result."""
        return [call for step in reversed(self.steps) for call in step.get("toolCalls", ())]
