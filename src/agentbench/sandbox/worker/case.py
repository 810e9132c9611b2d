"""One case, in a process of its own: a line of setup, then a reply line for each input line."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import importlib
import json
import os
import signal
import sys
from collections.abc import Awaitable, Iterator
from typing import Any

from .failures import describe_failure
from .loading import DriverError
from .sources import Sources

STACK_SIGNAL = signal.SIGUSR2  # logs where each thread is, then ends the process

OUR_FAULT = (
    "agentbench's own worker crashed. This is a bug in agentbench, not in the agent: please "
    "report it with the traceback in the case's log."
)

_drivers: dict[str, Any] = {}


def home_variables(home: str) -> dict[str, str]:
    return {"HOME": home, "TMPDIR": home, "CREWAI_STORAGE_DIR": f"{home}/.crewai"}


def load_driver(adapter: str) -> Any:
    """The adapter's module, with its framework imported."""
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


def forget_worker(env: dict[str, str]) -> None:
    """Make a forked process look like a new one. `random` reseeds itself."""
    os.environ.update(env)
    atexit._clear()
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()


def main(inputs: str, replies: str) -> None:
    """For a case that was not forked."""
    for descriptor in (inputs, replies):
        os.set_inheritable(int(descriptor), False)
    with exit_afterwards(int(replies)):
        converse(int(inputs), int(replies), fresh=True)


@contextlib.contextmanager
def exit_afterwards(replies: int) -> Iterator[None]:
    """Ends the process, whatever threads the agent left running.

    `converse` reports the agent's failures, so an exception that gets here is our own.
    """
    try:
        yield
        os._exit(0)
    except BaseException:
        import traceback

        os.write(2, traceback.format_exc().encode("utf-8", "backslashreplace"))
        os.write(replies, _encode({"error": OUR_FAULT}))
    finally:
        os._exit(1)


def converse(inputs: int, replies: int, *, fresh: bool = False) -> None:
    faulthandler.enable(2)
    faulthandler.register(STACK_SIGNAL, 2, chain=True)
    own_id, loop, loaded = os.getpid(), _Loop(), False
    with open(inputs, "rb") as lines, open(replies, "wb", closefd=False) as channel:

        def send(reply: Any) -> None:
            if os.getpid() != own_id:
                os._exit(0)  # the agent forked, and its copy ran on to here
            channel.write(_encode(reply))
            channel.flush()

        setup = json.loads(lines.readline())
        try:
            if fresh:
                Sources(setup["root"]).install()
            session = load_driver(setup["adapter"]["type"]).Session(setup)
            loaded = True
            send({"ready": True})
            for line in lines:
                send(loop.resolve(session.respond(json.loads(line)["input"])))
            if hasattr(session, "close"):
                loop.resolve(session.close())
        except BaseException as error:
            send({"error": describe_failure(error, setup["root"], loaded)})
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()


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


def _encode(reply: Any) -> bytes:
    try:
        return _ENCODER.encode(reply).encode() + b"\n"
    except (TypeError, ValueError, RecursionError) as error:
        reason = "it holds NaN or Infinity" if "Out of range" in str(error) else str(error)
        raise DriverError(
            f"The agent's reply is not JSON: {reason}. Return only strings, finite numbers, "
            "booleans, None, lists and dicts."
        ) from None


_ENCODER = json.JSONEncoder(allow_nan=False)
