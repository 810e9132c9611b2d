"""`[replay] tools`: the gateway keeps a tool's results, and serves them in place of the tool."""

from __future__ import annotations

import contextlib
import contextvars
import difflib
import functools
import http.client
import inspect
import json
import os
import types
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from .loading import DriverError, load_binding
from .values import pack, plain, unpack

# What a replayed tool calls in turn is part of its result, and is never asked for again.
_recording = contextvars.ContextVar("recording", default=False)


def replay(name: str, arguments: Any, run: Callable[[], Any]) -> Any:
    """The recorded result or exception of this call, or else that of `run`, which is recorded."""
    if _recording.get():
        return run()
    call = _Call(name, arguments)
    if call.replayed:
        return call.recorded()
    with call.recording():
        call.result = run()
    return call.result


async def replay_async(name: str, arguments: Any, run: Callable[[], Any]) -> Any:
    if _recording.get():
        return await run()
    call = _Call(name, arguments)
    if call.replayed:
        return call.recorded()
    with call.recording():
        call.result = await run()
    return call.result


def by_name(names: Iterable[str], args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments, where the positional ones take `names` in order."""
    return {**{name: args[n] for n, name in enumerate(names) if n < len(args)}, **kwargs}


def refuse_misspelt(listed: Collection[str], tools: Collection[str]) -> None:
    """A misspelt name would let the tool run. One with no likeness may be made later, so passes."""
    others = sorted(set(tools) - set(listed))
    for name in listed:
        if ":" in name or name in tools:
            continue
        if close := difflib.get_close_matches(name, others, n=1, cutoff=0.8):
            raise DriverError(
                f"[replay] tools names {name!r}, but the agent has no such tool. "
                f"Did you mean {close[0]!r}?"
            )


def wrap_functions(names: Collection[str]) -> None:
    """Replay each `module:function`, looked for from the agent's folder."""
    for name in names:
        if ":" not in name:
            raise DriverError(
                f"[replay] tools names {name!r}. For a python agent, give the function's module "
                f'too, as in "agent:{name}".'
            )
        function = load_binding(name, os.getcwd())
        function = getattr(function, "__func__", function)
        while not inspect.isfunction(function) and hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        lazy = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        if lazy or not inspect.isfunction(function):
            raise DriverError(
                f"[replay] tools names {name}, which is not a function that returns a value. "
                "Name one that is, or a framework's tool by its bare name."
            )
        _divert(function, name.rpartition(":")[2])


def _divert(function: Any, name: str) -> None:
    """Change the function itself, since tables of tools and `from` imports already hold it."""
    original = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(original, function)
    vars(original).pop("__wrapped__")
    vars(original).update(vars(function))
    signature, is_async = inspect.signature(original), inspect.iscoroutinefunction(original)

    def diverted(args: Any, kwargs: Any) -> Any:
        try:
            given = dict(signature.bind(*args, **kwargs).arguments)
        except TypeError:
            given = {"args": args, **kwargs}
        arguments = {key: value for key, value in given.items() if key not in ("self", "cls")}
        serve = replay_async if is_async else replay
        return serve(name, arguments, lambda: original(*args, **kwargs))

    # New code must have as many free variables as the old.
    cells = "".join(f"cell{n}, " for n in range(len(function.__code__.co_freevars)))
    prefix, wait = ("async ", "await ") if is_async else ("", "")
    scope: dict[str, Any] = {}
    exec(
        f"def enclose({cells}):\n"
        f"    {prefix}def replayed(*args, _diverted, **kwargs):\n"
        f"        lambda: ({cells})\n"
        f"        return {wait}_diverted(args, kwargs)\n"
        "    return replayed",
        scope,
    )
    function.__code__ = scope["enclose"](*function.__code__.co_freevars).__code__
    function.__kwdefaults__ = {"_diverted": diverted}
    function.__wrapped__ = original  # for those who read its signature


class _Call:
    def __init__(self, name: str, arguments: Any) -> None:
        self._answer = _post("call", {"name": name, "arguments": plain(arguments)})
        self.replayed: bool = self._answer["replayed"]
        self.result: Any = None

    def recorded(self) -> Any:
        result = unpack(self._answer["result"])
        if self._answer["error"]:
            raise result if isinstance(result, BaseException) else RuntimeError(result)
        return result

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        token = _recording.set(True)
        try:
            yield
        except Exception as error:
            self._record(error, failed=True)
            raise
        else:
            self._record(self.result, failed=False)
        finally:
            _recording.reset(token)

    def _record(self, result: Any, failed: bool) -> None:
        _post("result", {"ticket": self._answer["ticket"], "result": pack(result), "error": failed})


def _post(action: str, body: dict[str, Any]) -> Any:
    url = urlsplit(os.environ["AGENTBENCH_TOOLS_URL"])
    with contextlib.closing(http.client.HTTPConnection(url.netloc)) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", f"{url.path}/{action}", json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read().decode()
    if response.status >= 400:
        raise DriverError(f"The tool's call could not be replayed or recorded: {text}")
    return json.loads(text or "null")
