"""Loads an adapter's driver by name, and runs one case through it."""

from __future__ import annotations

import importlib
import json
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from .failures import describe_failure
from .loading import DriverError

_drivers: dict[str, Any] = {}


def preload(name: str) -> frozenset[str]:
    """Import the driver and its framework. Returns the packages that are safe to import early."""
    return frozenset(getattr(_load(name), "PACKAGES", ()))


def serve(setup: dict[str, Any], lines: Iterable[bytes], send: Callable[[Any], None]) -> None:
    """Send a reply for each line of input, or else one error. Never raises the agent's errors."""
    loop, loaded = _Loop(), False
    try:
        session = _load(setup["adapter"]["type"]).Session(setup)
        loaded = True
        send({"ready": True})
        for line in lines:
            send(loop.resolve(session.respond(json.loads(line)["input"])))
        if hasattr(session, "close"):
            loop.resolve(session.close())
    except BaseException as error:
        send({"error": describe_failure(error, setup["root"], loaded)})


def encode(reply: Any) -> bytes:
    try:
        return _ENCODER.encode(reply).encode() + b"\n"
    except (TypeError, ValueError, RecursionError) as error:
        reason = "it holds NaN or Infinity" if "Out of range" in str(error) else str(error)
        raise DriverError(
            f"The agent's reply is not JSON: {reason}. Return only strings, finite numbers, "
            "booleans, None, lists and dicts."
        ) from None


_ENCODER = json.JSONEncoder(allow_nan=False)


def _load(adapter: str) -> Any:
    if adapter not in _drivers:
        try:
            driver = importlib.import_module(f".{adapter.replace('-', '_')}_driver", __package__)
            driver.preload()
        except ModuleNotFoundError as error:
            raise DriverError(
                f"The {adapter} adapter needs the module {error.name!r}, which the agent's "
                f"environment lacks. Add {adapter} to the agent's requirements.txt or "
                "pyproject.toml, or name an interpreter that has it in [runtime] python."
            ) from error
        _drivers[adapter] = driver
    return _drivers[adapter]


class _Loop:
    """One event loop for the case, running only while a reply is awaited.

    So an async agent keeps its clients between turns, and a sync one can call `asyncio.run`.
    """

    _loop: Any = None

    def resolve(self, value: Any) -> Any:
        if not isinstance(value, Awaitable):
            return value
        import asyncio

        if self._loop is None:
            self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        return self._loop.run_until_complete(value)
