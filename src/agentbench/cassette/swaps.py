"""Rewrites a recorded response with this run's ids and times."""

import re
from collections.abc import Container, Iterable, Mapping
from datetime import date
from typing import Any

from agentbench.compare import ids, moments
from agentbench.compare.moments import Clock

# A shorter value that a mask hid would be found in ordinary text.
_SHORTEST = 4
_VAGUE = ("weekday", "month")
# A model that is told the day in one spelling often answers in another.
_DAY_SPELLINGS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%A, %Y-%m-%d", "%A, %B {day}, %Y", "%B {day}, %Y"),
    *("%A, {day} %B %Y", "%A {day} %B %Y", "{day} %B %Y"),
)


class Swaps:
    """What to write for what, learned from the old and new values that matches let through."""

    def __init__(self, recorded: Clock) -> None:
        self._recorded = recorded
        self._values: dict[str, str] = {}
        self._days: dict[str, str] = {}

    def learn(self, ignored: Iterable[tuple[str, str]], clock: Clock) -> None:
        for old, new in dict.fromkeys(ignored):
            if len(old) < _SHORTEST:
                continue
            if self._names_recorded_day(old):
                before, after = self._recorded.start.date(), clock.start.date()
                self._days = (
                    _day_swaps(before, after) if before != after and not clock.shifted else {}
                )
            else:
                # A mask may cover more than the part that the model passes on.
                words = ids.find(old), ids.find(new)
                if len(words[0]) == len(words[1]):
                    pairs = zip(*words, strict=True)
                    self._values |= {a: b for a, b in pairs if a != b and ids.looks_generated(a)}
            self._values[old] = new

    def due(self, response: str, request: str, fresh_ids: Container[str]) -> dict[str, str]:
        """Those to make in a response. A value that this run's request holds too is a constant."""
        days = {old: new for old, new in self._days.items() if old in response}
        fixed_day = bool(days) and self._names_recorded_day(request)
        swaps = {
            old: new
            for old, new in self._values.items()
            if old in response and old not in days and (old in fresh_ids or old not in request)
        }
        return swaps if fixed_day else days | swaps

    def _names_recorded_day(self, text: str) -> bool:
        found = moments.find(text, self._recorded)
        return any(moment.own_day and moment.spelling not in _VAGUE for moment in found)


def _day_swaps(old: date, new: date) -> dict[str, str]:
    return {
        old.strftime(spelling).format(day=old.day): new.strftime(spelling).format(day=new.day)
        for spelling in _DAY_SPELLINGS
    }


def swapped(value: Any, swaps: Mapping[str, str]) -> Any:
    """A copy of a JSON value with each swap made wherever it is not part of a longer word."""
    pattern = re.compile("|".join(map(_bounded, sorted(swaps, key=len, reverse=True))))

    def change(item: Any) -> Any:
        if isinstance(item, str):
            return pattern.sub(lambda match: swaps[match[0]], item)
        if isinstance(item, list):
            return [change(inner) for inner in item]
        if isinstance(item, dict):
            # A provider checks its signature if the case goes live and sends the block back.
            if "signature" in item and "thinking" in item:
                return item
            return {change(key): change(inner) for key, inner in item.items()}
        if type(item) in (int, float) and re.fullmatch(r"\d+(\.\d+)?", swaps.get(str(item), "")):
            new = swaps[str(item)]
            return float(new) if "." in new else int(new)
        return item

    return change(value)


def _bounded(old: str) -> str:
    # Arguments are JSON inside a string, where a value may follow the two characters \n.
    before = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))" if old[0].isalnum() else ""
    after = r"(?:(?![A-Za-z0-9])|(?=T\d\d))" if old[-1].isalnum() else ""
    return before + re.escape(old) + after
