"""Stores a stream's events briefly, since most differ from the last in a few characters.

An event with the shape of the one before it is written as a list: the number of each value that
differs, in reading order from 0, followed by the new value. `[5, "lo"]` sets the sixth to "lo".
"""

from collections.abc import Iterator, Sequence
from typing import Any

from agentbench.protocols.framing import Event
from agentbench.protocols.sse import DONE

_DONE = "[DONE]"
_MOST_VALUES = 5_000_000  # a short list can stand for a large event


def shorten(events: Sequence[Event]) -> list[Any]:
    written: list[Any] = []
    shape: Any = None
    values: list[Any] = []
    for event in events:
        last_shape, last_values, values = shape, values, []
        shape = repr(_shape(event, values))
        if event is DONE or shape != last_shape:
            written.append(_DONE if event is DONE else event)
            continue
        pairs = enumerate(zip(last_values, values, strict=True))
        written.append([x for i, (old, new) in pairs if repr(old) != repr(new) for x in (i, new)])
    return written


def expand(written: Sequence[Any]) -> list[Event]:
    """Raises ValueError if `written` is not what `shorten` gives."""
    events: list[Event] = []
    shape: Any = None
    values: list[Any] = []
    total = size = 0
    for item in written:
        if isinstance(item, list) and shape:
            for index, value in zip(item[::2], item[1::2], strict=True):
                if type(index) is not int or not 0 <= index < len(values):
                    raise ValueError("an event refers to a value that the last does not have")
                values[index] = value
            if (total := total + size) > _MOST_VALUES:
                raise ValueError("the events stand for too much data")
            events.append(_filled(shape, iter(values)))
        elif isinstance(item, dict) or item == _DONE:
            events.append(DONE if item == _DONE else item)
            values = []
            shape = _shape(events[-1], values)
            size = len(repr(shape)) // 8
        else:
            raise ValueError("an event is not an object")
    return events


def _shape(value: Any, values: list[Any]) -> Any:
    """`value` with None for each plain value, which is added to `values`."""
    if isinstance(value, dict):
        return {key: _shape(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [_shape(item, values) for item in value]
    values.append(value)
    return None


def _filled(shape: Any, values: Iterator[Any]) -> Any:
    if isinstance(shape, dict):
        return {key: _filled(item, values) for key, item in shape.items()}
    if isinstance(shape, list):
        return [_filled(item, values) for item in shape]
    return next(values)
