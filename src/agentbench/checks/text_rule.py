"""A rule about replies: a text or a regular expression, and optionally a turn."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from agentbench import patterns
from agentbench.checks.check import CheckedRun
from agentbench.models import Table
from agentbench.registry.fields import Positive, Text

Span = tuple[int, int]

_CONTEXT = 40
_LONGEST_SHOWN = 200
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


def _regex(pattern: str) -> str:
    if "\b" in pattern:
        meant = pattern.replace("\b", r"\b")
        raise ValueError(f"has a \\b that TOML read as a backspace. Use single quotes: '{meant}'")
    try:
        return patterns.checked(pattern)
    except ValueError as error:
        # The usual mistakes are a glob, and text that was meant as it stands.
        if pattern.startswith("*"):
            raise ValueError(f"{error}. Did you mean {pattern.replace('*', '.*')!r}?") from None
        raise ValueError(f"{error}. For plain text, write {_quoted(pattern)} alone.") from None


class TextRule(Table):
    text: Text | None = None
    regex: Annotated[Text, AfterValidator(_regex)] | None = None
    turn: Positive | None = None

    @model_validator(mode="after")
    def _text_or_regex(self) -> Self:
        if (self.text is None) == (self.regex is None):
            raise ValueError("needs exactly one of text and regex.")
        return self

    def replies(self, run: CheckedRun) -> Iterator[tuple[int, str]]:
        """Those that it applies to. A text is looked for whatever the spacing and quote marks."""
        for turn, reply in run.replies:
            if self.turn is None or self.turn == turn:
                yield turn, plain(reply) if self.text else unicodedata.normalize("NFC", reply)

    def find(self, run: CheckedRun) -> tuple[int, str, Span] | None:
        """The turn, the reply and the place of the first match."""
        for turn, reply in self.replies(run):
            if self.text is None:
                if span := patterns.search(self.regex or "", reply):
                    return turn, reply, span
            elif (start := reply.find(text := plain(self.text))) >= 0:
                return turn, reply, (start, start + len(text))
        return None

    def within(self, other: "TextRule") -> bool:
        """Whether a run that matches this rule surely matches `other`."""
        same_turns = other.turn in (None, self.turn)
        if self.text and other.text:
            return same_turns and plain(other.text) in plain(self.text)
        return same_turns and self.regex is not None and self.regex == other.regex

    def __str__(self) -> str:
        what = _quoted(self.text) if self.text else f"a match of '{self.regex}'"
        return f"{what} in turn {self.turn}" if self.turn else what


def _from_text(value: Any) -> Any:
    return {"text": value} if isinstance(value, str) else value


TextRules = tuple[
    Annotated[TextRule, BeforeValidator(_from_text, json_schema_input_type=str | TextRule)], ...
]


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_QUOTES)
    return re.sub(r"\s+", " ", text)


def excerpt(reply: str, span: Span) -> str:
    """The span, with a few words on each side."""
    start = max(span[0] - _CONTEXT, 0)
    end = min(span[1], span[0] + _LONGEST_SHOWN) + _CONTEXT
    words = reply[start:end]
    if start:
        words = "…" + words[words.find(" ", 0, _CONTEXT) + 1 :]
    if end < len(reply):
        cut = words.rfind(" ", -_CONTEXT)
        words = (words[:cut] if cut > 0 else words) + "…"
    return _quoted(words)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
