"""Shifts the wall clock, so that it starts at AGENTBENCH_CLOCK_START and ticks.

Monotonic clocks are left alone, and so time-outs keep their length.
"""

from __future__ import annotations

import os
import sys
import time

from .imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_real_ns = time.time_ns
_offset_ns = 0


def install() -> None:
    """Before other modules take their own references to these functions."""
    _replace("time", lambda _: _now())
    _replace("time_ns", lambda _: _real_ns() + _offset_ns)
    for name in ("localtime", "gmtime", "ctime"):
        _replace(name, lambda real, when=None: real(_now() if when is None else when))
    _replace("asctime", lambda real, *when: real(*when or [time.localtime()]))
    _replace("strftime", lambda real, form, *when: real(form, *when or [time.localtime()]))
    _replace("clock_gettime", lambda real, clock: real(clock) + _offset_of(clock) / 1e9)
    _replace("clock_gettime_ns", lambda real, clock: real(clock) + _offset_of(clock))
    when_imported("datetime", _shift_datetime)


def start() -> None:
    """The case's first process works out the offset, and its subprocesses inherit it."""
    global _offset_ns
    if begins := os.environ.get("AGENTBENCH_CLOCK_START"):
        own = str(float(begins) - _real_ns() / 1e9)
        _offset_ns = int(float(os.environ.setdefault("AGENTBENCH_CLOCK_OFFSET", own)) * 1e9)


def _now() -> float:
    return (_real_ns() + _offset_ns) / 1e9


def _offset_of(clock: int) -> int:
    return _offset_ns if clock == time.CLOCK_REALTIME else 0


class _Function:
    """Like a built-in function, and unlike a `def`, it does not become a method in a class."""

    def __init__(self, name: str, body: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__ = "time"
        self._real, self._body = getattr(time, name), body

    def __call__(self, *arguments: Any) -> Any:
        return self._body(self._real, *arguments)

    def __reduce__(self) -> str:
        return self.__name__


def _replace(name: str, body: Callable[..., Any]) -> None:
    if hasattr(time, name):
        setattr(time, name, _Function(name, body))


def _shift_datetime(module: Any) -> None:
    """In the types themselves: a subclass would break `isinstance`, pickles and pydantic."""
    import gc

    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(_now(), tz)

    def utcnow(cls: Any) -> Any:
        return now(cls, module.timezone.utc).replace(tzinfo=None)

    def today(cls: Any) -> Any:
        return cls.fromtimestamp(_now())

    methods: Any = ((module.datetime, now), (module.datetime, utcnow), (module.date, today))
    for owner, method in methods:
        if sys.implementation.name == "cpython":
            # A built-in type's attributes cannot be set, but the dict behind them can be reached.
            gc.get_referents(vars(owner))[0][method.__name__] = classmethod(method)
        else:
            setattr(owner, method.__name__, classmethod(method))
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
