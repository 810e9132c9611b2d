"""What a case's session is given: its settings, and the objects that they name."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from .failures import DriverError, call_agent
from .loading import load_binding

_loops: list[Any] = []


def resolve(value: Any) -> Any:
    """Await `value` if need be, in the case's one event loop, which runs only meanwhile.

    So an async agent keeps its clients between turns, and a sync one can call `asyncio.run`.
    """
    if not isinstance(value, Awaitable):
        return value
    import asyncio

    if not _loops:
        _loops.append(asyncio.new_event_loop())
    asyncio.set_event_loop(_loops[0])
    return call_agent(_loops[0].run_until_complete, value)


class Setup:
    def __init__(self, given: dict[str, Any]) -> None:
        self.adapter: dict[str, Any] = given["adapter"]
        self.folder: str = given["folder"]
        self.binding: str = self.adapter["binding"]
        self.context: dict[str, Any] = given["context"]
        self._exits = contextlib.ExitStack()

    def load(self, fits: Callable[[Any], bool], wanted: str, config: Any = None) -> Any:
        """What the binding names, or what that makes if it is a factory.

        A factory may be async, or a context manager that stays open for the whole case.
        `config` is for a factory that takes one.
        """
        value = load_binding(self.binding, self.folder)
        if not fits(value) and callable(value):
            value = self._call_factory(value, wanted, config)
        value = self._open(value, fits)
        if not fits(value):
            raise DriverError(
                f"{self.binding} gives a {type(value).__name__}, but must give {wanted}. "
                "Correct adapter.binding or adapter.type in agent.toml."
            )
        return value

    def close(self) -> None:
        call_agent(self._exits.close)

    def _call_factory(self, factory: Any, wanted: str, config: Any) -> Any:
        required = required_parameters(factory)
        if required == ["context"]:
            return call_agent(factory, context=self.context)
        if not required:
            return call_agent(factory)
        if config is not None and len(required) == 1:
            return call_agent(factory, config)
        raise DriverError(
            f"{self.binding} needs the arguments {', '.join(required)}, but a factory is called "
            f"with none, or with `context`. Give them defaults, or name {wanted}."
        )

    def _open(self, value: Any, fits: Callable[[Any], bool]) -> Any:
        value = resolve(value)
        if not fits(value) and isinstance(value, contextlib.AbstractContextManager):
            return call_agent(self._exits.enter_context, value)
        if not fits(value) and isinstance(value, contextlib.AbstractAsyncContextManager):
            return resolve(self._enter_in_a_task(value))
        return value

    async def _enter_in_a_task(self, manager: Any) -> Any:
        """Each turn is a new task, and an MCP client must be left by the task that entered it."""
        import asyncio

        entered, finished = asyncio.get_running_loop().create_future(), asyncio.Event()

        async def hold() -> None:
            async with manager as value:
                entered.set_result(value)
                await finished.wait()

        task = asyncio.ensure_future(hold())
        await asyncio.wait([entered, task], return_when=asyncio.FIRST_COMPLETED)
        if not entered.done():
            return task.result()
        self._exits.callback(resolve, task)
        self._exits.callback(finished.set)
        return entered.result()


def required_parameters(function: Any) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        p.name
        for p in parameters
        if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
