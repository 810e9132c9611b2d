"""Runs an agent on inputs that belong to no case, and compares nothing."""

from typing import Any

from agentbench.registry.agent import Agent
from agentbench.registry.cases import Case
from agentbench.runner.interrupts import run_until_interrupted
from agentbench.runner.options import RunOptions
from agentbench.runner.recorder import Take, open_recorder
from agentbench.runner.rules import Trouble, traffic_trouble, trouble_with
from agentbench.runner.selection import Task
from agentbench.runner.stored import Stored


def observe(
    agent: Agent, inputs: tuple[Any, ...], options: RunOptions
) -> tuple[Take, Trouble | None]:
    """Inputs that a case begins with replay its cassette, and so need no provider."""
    twin = next((case for case in agent.cases if case.inputs[: len(inputs)] == inputs), None)
    stored = Stored.read(agent, twin.id) if twin else Stored(agent, "", {})
    cassette = stored.files.get("cassette")
    task = Task(agent, Case(id="observed", inputs=inputs), inputs)

    async def record() -> Take:
        async with open_recorder(options) as recorder:
            cassettes = {stored.source("cassette"): cassette} if cassette else {}
            return await recorder.record(task, options.effective_mode, cassettes)

    take = run_until_interrupted(record())
    return take, trouble_with(task, take) if take.error else traffic_trouble(take.traffic)
