"""Keeps credentials out of everything that is stored or shown."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from agentbench.trace.model import Trace

# Each shape starts with a literal, which `_HINTS` lists so that most text skips the search.
CREDENTIAL_SHAPES = {
    "private-key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\:,]*(?:-----END [A-Z ]+-----)?",  # noqa: E501
    "jwt": r"(?<![\w-])eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*",
    "api-key": (
        r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{16,}|sk-[a-z]{20,}"
        r"|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}"
        r"|xox[abeprs]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w-]{20,}"
        r"|hf_[A-Za-z0-9]{30,}|gsk_\w{20,}|xai-[A-Za-z0-9]{30,}|tvly-[\w-]{20,}|lsv2_\w{20,}"
        r"|npm_[A-Za-z0-9]{30,})"
    ),
    "token": r"(?<=[Bb]earer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{15,}[\w~+/-]=*",
}
_HINTS = (
    *("-----BEGIN", "eyJ", "sk-", "k_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-"),
    *("xox", "AKIA", "ASIA", "AIza", "ya29.", "hf_", "xai-", "tvly-", "lsv2_", "npm_", "earer "),
)
_SHAPES = {kind: re.compile(shape, re.ASCII) for kind, shape in CREDENTIAL_SHAPES.items()}
_PLACEHOLDER = re.compile(r"(<REDACTED:[\w.-]+>)")
# A shorter value, such as "1", would be found in ordinary text.
_SHORTEST_SECRET = 4


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a JSON value with `change` applied to every string, keys included."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def strings_in(value: Any) -> list[str]:
    """Every string of a JSON value, keys included."""
    strings: list[str] = []
    _collect_strings(value, strings)
    return strings


class Redactor:
    """Replaces credentials with placeholders, and remembers them so they can be put back.

    The value of a secret variable becomes `<REDACTED:NAME>`. Anything else shaped like a
    credential is numbered in order of appearance, as in `<REDACTED:api-key-1>`.
    """

    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._placeholders: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        for name, value in sorted((secrets or {}).items()):
            if len(value) >= _SHORTEST_SECRET:
                placeholder = f"<REDACTED:{name}>"
                self._values[placeholder] = value
                for spelling in (value, json.dumps(value)[1:-1], quote(value, safe="")):
                    self._placeholders.setdefault(spelling, placeholder)
        spellings = sorted(self._placeholders, key=len, reverse=True)
        self._hints = (*spellings, *_HINTS)
        alternatives = [
            re.escape(s) if len(s) >= 8 else rf"(?<![A-Za-z0-9]){re.escape(s)}(?![A-Za-z0-9])"
            for s in spellings
        ]
        self._secrets = re.compile("|".join(alternatives)) if alternatives else None

    def text(self, text: str) -> str:
        if not self._may_hold_credential(text):
            return text
        parts = _PLACEHOLDER.split(text)
        parts[::2] = map(self._redact, parts[::2])
        return "".join(parts)

    def value(self, value: Any) -> Any:
        """A JSON value with its strings redacted; the same object if there is nothing to hide."""
        if not self._may_hold_credential("\0".join(strings_in(value))):
            return value
        return map_strings(value, self.text)

    def trace(self, trace: Trace) -> Trace:
        data = trace.to_dict()
        redacted = self.value(data)
        return trace if redacted is data else Trace.model_validate(redacted)

    def restore(self, text: str) -> str:
        """Put back the values that this redactor has seen."""
        return _PLACEHOLDER.sub(lambda match: self._values.get(match[0], match[0]), text)

    def _may_hold_credential(self, text: str) -> bool:
        return any(hint in text for hint in self._hints)

    def _redact(self, text: str) -> str:
        if self._secrets:
            text = self._secrets.sub(lambda match: self._placeholders[match[0]], text)
        for kind, shape in _SHAPES.items():
            parts = shape.split(text)
            if len(parts) > 1:
                found = [self._number(kind, value) for value in shape.findall(text)]
                text = "".join(a + b for a, b in zip(parts, [*found, ""], strict=True))
        return text

    def _number(self, kind: str, value: str) -> str:
        if value not in self._placeholders:
            self._counts[kind] += 1
            placeholder = f"<REDACTED:{kind}-{self._counts[kind]}>"
            self._placeholders[value] = placeholder
            self._values[placeholder] = value
        return self._placeholders[value]


def _collect_strings(value: Any, strings: list[str]) -> None:
    if isinstance(value, str):
        strings.append(value)
    elif isinstance(value, dict):
        strings += value
        for item in value.values():
            _collect_strings(item, strings)
    elif isinstance(value, list | tuple):
        for item in value:
            _collect_strings(item, strings)
