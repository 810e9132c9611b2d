"""What a framework's binding names: the thing itself, or a factory for it."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import Callable, Collection
from typing import Any

from .loading import DriverError, load_binding
from .replayed import refuse_misspelt, wrap_functions


class Bound:
    """A factory may be async, or a context manager that stays open for the whole case."""

    def __init__(
        self,
        setup: dict[str, Any],
        fits: Callable[[Any], bool],
        wanted: str,
        tools: Collection[str],
        binding: str | None = None,
        config: Any = None,
    ) -> None:
        """`tools` grows as the framework makes tools. `config` is for a factory that takes one."""
        self.name: str = binding or setup["adapter"]["binding"]
        self._fits, self._wanted = fits, wanted
        self._listed, self._tools = setup["replay_tools"], tools
        self._contexts = contextlib.ExitStack()
        self._holder: asyncio.Task[None] | None = None
        self._value = load_binding(self.name, setup["folder"])
        wrap_functions([name for name in self._listed if ":" in name])
        if not fits(self._value) and callable(self._value):
            self._value = self._build(self._value, config, setup["context"])
        if not fits(self._value) and isinstance(self._value, contextlib.AbstractContextManager):
            self._value = self._contexts.enter_context(self._value)

    def get(self) -> Any:
        if not self._fits(self._value):
            raise DriverError(
                f"{self.name} gives a {type(self._value).__name__}, but must give {self._wanted}. "
                "Correct adapter.binding or adapter.type in agent.toml."
            )
        refuse_misspelt(self._listed, self._tools)
        return self._value

    async def open(self) -> Any:
        """Like `get`, once an async factory has finished."""
        if inspect.isawaitable(self._value):
            self._value = await self._value
        if not self._fits(self._value) and hasattr(self._value, "__aenter__"):
            entered = asyncio.get_running_loop().create_future()
            self._holder = asyncio.ensure_future(_hold(self._value, entered))
            await asyncio.wait([entered, self._holder], return_when=asyncio.FIRST_COMPLETED)
            self._value = entered.result() if entered.done() else self._holder.result()
        return self.get()

    async def close(self) -> None:
        with self._contexts:
            if self._holder:
                self._holder.cancel()
                await self._holder

    def _build(self, factory: Any, config: Any, context: dict[str, Any]) -> Any:
        required = required_parameters(factory)
        if required == ["context"]:
            return factory(context=context)
        if not required:
            return factory()
        if config is not None and len(required) == 1:
            return factory(config)
        raise DriverError(
            f"{self.name} needs the arguments {', '.join(required)}, but a factory is called with "
            f"none, or with `context`. Give them defaults, or name {self._wanted}."
        )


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


async def _hold(manager: Any, entered: asyncio.Future[Any]) -> None:
    """Each turn is a task of its own, and an MCP client must be left by the task that entered."""
    async with manager as value:
        entered.set_result(value)
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


def interrupt_arguments(value: Any, pending: list[dict[str, Any]]) -> dict[str, Any]:
    """A pause is shown as a call of `interrupt`. The calls that wait on it have not been made."""
    return {key: item for key, item in (("value", value), ("pending", pending)) if item}


def is_resume(value: Any) -> bool:
    return isinstance(value, dict) and list(value) == ["resume"]


NOTHING_TO_RESUME = (
    "The case answers an interrupt with { resume = ... }, but the agent did not stop to ask. "
    "If it should no longer ask, remove that input from the case."
)
