"""The one hook that every tool call goes through, to be run, observed, replayed or stubbed.

The gateway keeps the results of `[replay] tools` and the case's stubs. It serves them in place
of the tool.
"""

from __future__ import annotations

import contextlib
import contextvars
import fnmatch
import inspect
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .failures import DriverError, raise_as_agent
from .functions import project_functions, redirect, underlying_function
from .loading import load_binding
from .serialization import pack, plain, unpack

NOT_RUN = "The model asked for this call, but the agent's code did not make it."

names: set[str] = set()  # of the tools that the framework has made, which its driver adds
replayed: list[str] = []
_stubbed: list[str] = []  # globs
# Told of each call of a hooked function. It returns the table that takes the outcome.
observe: Callable[[str, dict[str, Any], bool], dict[str, Any]] | None = None
_root = ""
_running: contextvars.ContextVar[tuple[str, ...]] = contextvars.ContextVar("running", default=())
_recording = contextvars.ContextVar("recording", default=False)


def configure(given: dict[str, Any]) -> None:
    global _root
    replayed[:], _stubbed[:], _root = given["replay_tools"], given["stubbed_tools"], given["root"]


def is_served(name: str) -> bool:
    """Whether the gateway may answer in this tool's place."""
    return name in replayed or _is_stubbed(name)


def is_inside_replayed_tool() -> bool:
    """What a replayed tool does is part of its result, and must stay out of the trace."""
    return _recording.get()


def call(name: str, arguments: Any, run: Callable[[], Any]) -> Any:
    """The tool's result or exception: from the gateway if it has one, or else from `run`."""
    with _calling(name, arguments) as made:
        if made.must_run:
            made.result = run()
    return made.result


async def call_async(name: str, arguments: Any, run: Callable[[], Any]) -> Any:
    with _calling(name, arguments) as made:
        if made.must_run:
            made.result = await run()
    return made.result


def by_name(keys: Iterable[str], args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments, where the positional ones take `keys` in order."""
    return {**{key: args[n] for n, key in enumerate(keys) if n < len(args)}, **kwargs}


def attach(folder: str) -> list[str]:
    """Hook the plain functions that are named. Returns the stubs that match no tool."""
    _refuse_misspelt()
    for name in (*replayed, *_stubbed):
        if ":" in name:
            _attach_named(name, folder)
    unmatched = [g for g in _stubbed if ":" not in g and not fnmatch.filter(names, g)]
    if not unmatched:
        return []
    found = project_functions(_root, lambda name: _matches(name, unmatched))
    hooked = [function.__code__.co_name for function in found]
    for name, function in zip(hooked, found):  # noqa: B905
        hook_function(function, name)
    return [glob for glob in unmatched if not fnmatch.filter(hooked, glob)]


def _attach_named(binding: str, folder: str) -> None:
    function = underlying_function(load_binding(binding, folder))
    if function is None:
        where = "[replay] tools" if binding in replayed else "A stub"
        raise DriverError(
            f"{where} names {binding}, which is not a function that returns a value. "
            "Name one that is, or a framework's tool by its bare name."
        )
    name = binding.rpartition(":")[2]
    (replayed if binding in replayed else _stubbed).append(name)
    hook_function(function, name)


def hook_function(function: Any, name: str) -> None:
    """Send a plain function's calls through the hook, as those of the tool `name`."""
    own_name = function.__code__.co_name

    def hook(arguments: dict[str, Any], run: Callable[[], Any]) -> Any:
        with _logging(own_name, arguments, is_served(name)) as made:
            made.result = call(name, arguments, run)
        return made.result

    async def hook_async(arguments: dict[str, Any], run: Callable[[], Any]) -> Any:
        with _logging(own_name, arguments, is_served(name)) as made:
            made.result = await call_async(name, arguments, run)
        return made.result

    redirect(function, hook_async if inspect.iscoroutinefunction(function) else hook)


def _refuse_misspelt() -> None:
    """A misspelt name would let the tool run. One like no other may be made later, so passes."""
    for name in replayed:
        if ":" in name or name in names:
            continue
        import difflib

        if close := difflib.get_close_matches(name, sorted(names - {*replayed}), n=1, cutoff=0.8):
            raise DriverError(
                f"[replay] tools names {name!r}, but the agent has no such tool. "
                f"Did you mean {close[0]!r}?"
            )


def _is_stubbed(name: str) -> bool:
    return _matches(name, _stubbed)


def _matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs)


class _Call:
    must_run = True
    result: Any = None


@contextlib.contextmanager
def _calling(name: str, arguments: Any) -> Iterator[_Call]:
    made = _Call()
    if not (_is_stubbed(name) or (name in replayed and not _recording.get())):
        yield made
        return
    answer = _post("call", {"name": name, "arguments": plain(arguments)})
    if answer["replayed"]:
        made.must_run, made.result = False, unpack(answer["result"])
        if answer["error"]:
            error = made.result
            raise_as_agent(error if isinstance(error, BaseException) else RuntimeError(error))
        yield made
        return
    token = _recording.set(True)
    try:
        yield made
    except Exception as error:
        _post("result", {"ticket": answer["ticket"], "result": pack(error), "error": True})
        raise
    else:
        _post("result", {"ticket": answer["ticket"], "result": pack(made.result), "error": False})
    finally:
        _recording.reset(token)


@contextlib.contextmanager
def _logging(name: str, arguments: dict[str, Any], served: bool) -> Iterator[_Call]:
    made = _Call()
    # A function that passes the call on to one of the same name is still one action.
    if observe is None or _recording.get() or name in _running.get():
        yield made
        return
    entry = observe(name, arguments, served)
    token = _running.set((*_running.get(), name))
    try:
        yield made
        if entry:
            entry["result"] = plain(made.result)
    except Exception as error:
        entry.update(result=str(error), error=True)
        raise
    finally:
        _running.reset(token)


def _post(action: str, body: dict[str, Any]) -> Any:
    import http.client
    from urllib.parse import urlsplit

    url = urlsplit(os.environ["AGENTBENCH_TOOLS_URL"])
    with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", f"{url.path}/{action}", json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read().decode()
    if response.status >= 400:
        raise DriverError(f"The tool's call could not be replayed or recorded: {text}")
    return json.loads(text or "null")
