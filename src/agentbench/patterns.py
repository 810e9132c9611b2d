"""Users' regular expressions, run under a time limit so that none can hang a check."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from agentbench.errors import AgentbenchError

if TYPE_CHECKING:
    import regex

TIME_LIMIT_SEC = 2.0


@cache
def _compile(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern)


def checked(pattern: str) -> str:
    """The pattern itself, or ValueError. For use as a field validator."""
    import regex

    try:
        _compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a valid regular expression: {error}") from None
    return pattern


def substitute(pattern: str, replacement: Callable[[str], str], text: str) -> str:
    """Replace each non-empty match of `pattern` with what `replacement` makes of it."""
    with _time_limit(pattern):
        return _compile(pattern).sub(
            lambda match: match[0] and replacement(match[0]), text, timeout=TIME_LIMIT_SEC
        )


def search(pattern: str, text: str) -> tuple[int, int] | None:
    """The span of the first match, which may be empty."""
    with _time_limit(pattern):
        match = _compile(pattern).search(text, timeout=TIME_LIMIT_SEC)
    return match.span() if match else None


@contextmanager
def _time_limit(pattern: str) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise AgentbenchError(
            f"the regular expression {pattern!r} took over {TIME_LIMIT_SEC:g} s on one text. "
            "Rewrite it without nested or overlapping repeats."
        ) from None
