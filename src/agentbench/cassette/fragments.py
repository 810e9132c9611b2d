"""Edits the text of a stream, in which one value may be split over several events."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

from rapidfuzz.distance import Postfix, Prefix

Place = tuple[Any, ...]  # the fragments at one place, in order, spell one text
_Slot = tuple[Any, Any]  # a container, and the key or index of a string in it


def fragments(event: Any) -> Iterator[tuple[Place, str]]:
    for place, (container, key) in _slots(event, ()):
        yield place, container[key]


def rewritten(events: Sequence[Any], change: Callable[[str], str]) -> list[Any]:
    """The events with `change` applied to each whole text, cut where it was cut before."""
    copies = [deepcopy(event) if event else event for event in events]
    texts: dict[Place, list[_Slot]] = {}
    for event in copies:
        for place, slot in _slots(event, ()):
            texts.setdefault(place, []).append(slot)
    for slots in texts.values():
        pieces = [container[key] for container, key in slots]
        # An id or a name is repeated whole in each event.
        repeated = len(set(pieces)) == 1
        changed = [change(pieces[0])] * len(pieces) if repeated else _recut(pieces, change)
        for (container, key), piece in zip(slots, changed, strict=True):
            container[key] = piece
    return copies


def _slots(value: Any, place: Place) -> Iterator[tuple[Place, _Slot]]:
    if isinstance(value, dict):
        # Parallel calls and blocks take turns in a stream, and an index tells them apart.
        place += tuple(v for k, v in value.items() if type(v) is int and k.endswith("ndex"))
        steps = [(key, (*place, key)) for key in value]
    elif isinstance(value, list):
        steps = [(index, place) for index in range(len(value))]
    else:
        return
    for key, inner in steps:
        if isinstance(value[key], str):
            yield inner, (value, key)
        else:
            yield from _slots(value[key], inner)


def _recut(pieces: list[str], change: Callable[[str], str]) -> list[str]:
    """All from the first edit to the last goes into the piece in which the first one starts."""
    old = "".join(pieces)
    if (new := change(old)) == old:
        return pieces
    same_start = Prefix.similarity(old, new)
    same_end = Postfix.similarity(old[same_start:], new[same_start:])
    cuts, end = [0], 0
    for piece in pieces[:-1]:
        end += len(piece)
        cuts.append(end if end <= same_start else len(new) - min(same_end, len(old) - end))
    return [new[start:stop] for start, stop in zip(cuts, [*cuts[1:], len(new)], strict=True)]
