"""Rewrites a recorded response with this run's ids and times."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from agentbench.compare import ids, moments
from agentbench.compare.moments import Clock

# A shorter value that a mask hid would be found in ordinary text.
_SHORTEST = 4
# A model that is told the day in one spelling often answers in another.
_DAY_SPELLINGS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%A, %Y-%m-%d", "%A, %B {day}, %Y", "%B {day}, %Y"),
    *("%A, {day} %B %Y", "%A {day} %B %Y", "{day} %B %Y"),
)


def swaps_from(ignored: Iterable[tuple[str, str]], before: Clock, after: Clock) -> dict[str, str]:
    """What to write for what, given the old and new values that a match let through."""
    swaps: dict[str, str] = {}
    for old, new in dict.fromkeys(ignored):
        if len(old) < _SHORTEST:
            continue
        if any(moment.own_day for moment in moments.find(old, before)):
            swaps |= _day_swaps(before.start.date(), after.start.date())
        else:
            # A mask may cover more than the part that the model passes on.
            words = ids.find(old), ids.find(new)
            if len(words[0]) == len(words[1]):
                swaps.update(
                    pair for pair in zip(*words, strict=True) if ids.looks_generated(pair[0])
                )
        swaps[old] = new
    return {old: new for old, new in swaps.items() if old != new}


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
