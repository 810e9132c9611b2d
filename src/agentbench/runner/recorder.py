"""Runs a case once, behind the gateway, and makes a trace of it."""

import asyncio
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal
from zoneinfo import ZoneInfo

from agentbench.compare.moments import Clock
from agentbench.gateway.contract import Setup, Traffic
from agentbench.gateway.server import Gateway
from agentbench.registry.agent import Agent
from agentbench.registry.cases import input_text
from agentbench.review.result import Mode, Usage
from agentbench.runner.execution.pool import Pool
from agentbench.runner.options import RunOptions
from agentbench.runner.selection import Task
from agentbench.runner.variables import Variables, variables_for
from agentbench.sandbox.contract import Job, Outcome
from agentbench.trace.model import SCHEMA, AssistantStep, Step, Trace, UserStep
from agentbench.trace.redaction import Redactor

_MOST_ERROR_CHARACTERS = 1500
_UNREACHED = re.compile(
    r"APIConnectionError|AuthenticationError|Connection error|Cannot connect to API"
    r"|Incorrect API key|invalid x-api-key|agentbench-placeholder-key",
)
_AROUND = (
    "went around the gateway, so its model calls cannot be recorded or replayed. The likely cause "
    "is a base_url fixed in its code, a .env file that it loads with override, or a provider that "
    "the gateway cannot reach. Let its client take the base URL from the environment."
)
_PLACEHOLDERS = (
    "(It was given a placeholder for {}, which the runner lacks. If that is the cause, set it.)"
)


@dataclass(frozen=True)
class Take:
    """One run of a case. Nothing in it holds a credential."""

    trace: Trace
    usage: Usage
    traffic: Traffic
    started: datetime
    log: str
    error: str | None


@asynccontextmanager
async def open_recorder(options: RunOptions) -> AsyncIterator["Recorder"]:
    gateway = Gateway(options.environ, model=options.model, max_cost=options.max_cost)
    async with gateway, Pool(gateway.port, options.environ) as pool:
        recorder = Recorder(options, gateway, pool)
        try:
            yield recorder
        finally:
            await recorder.stop_preparing()


class Recorder:
    def __init__(self, options: RunOptions, gateway: Gateway, pool: Pool) -> None:
        self.gateway = gateway
        self._options, self._pool = options, pool
        self._prepared: dict[Agent, asyncio.Task[Variables]] = {}

    async def record(
        self,
        task: Task,
        mode: Mode,
        cassettes: Mapping[str, bytes],
        now: datetime | None = None,
        *,
        confirming: bool = False,
    ) -> Take:
        """Raises AgentbenchError if the agent cannot be set up."""
        agent = task.agent
        if agent not in self._prepared:
            self._prepared[agent] = asyncio.create_task(self._prepare(agent))
        variables = await self._prepared[agent]
        setup = Setup(
            agent=agent,
            mode=mode,
            cassettes=cassettes,
            masks=agent.policy(task.case).masks,
            secrets=variables.secrets,
            now=now,
            max_model_calls=agent.budget(task.case).max_model_calls,
            confirming=confirming,
        )
        take = await self._once(task, setup, variables)
        if other := take.traffic.retry:
            setup = replace(setup, cassettes={other: cassettes[other]})
            take = _after(take, await self._once(task, setup, variables))
        if take.traffic.restart:
            setup = replace(setup, mode="record", cassettes={})
            take = _after(take, await self._once(task, setup, variables))
        return take

    async def stop_preparing(self) -> None:
        for preparing in self._prepared.values():
            preparing.cancel()
        await asyncio.gather(*self._prepared.values(), return_exceptions=True)

    async def _prepare(self, agent: Agent) -> Variables:
        options = self._options
        may_go_live = self.gateway.has_provider and options.mode != "replay"
        variables = variables_for(agent, options.environ, may_go_live=may_go_live)
        asked = agent.manifest.runtime.type if options.runtime == "auto" else options.runtime
        kind: Literal["process", "docker"] = "docker" if asked == "docker" else "process"
        await self._pool.prepare(agent, kind)
        return variables

    async def _once(self, task: Task, setup: Setup, variables: Variables) -> Take:
        agent, zone = task.agent, _zone(variables.env.get("TZ"))
        async with self._pool.slot(agent) as slot:
            started = datetime.now(zone)
            session = self.gateway.open(replace(setup, started=started, folders=slot.folders))
            try:
                job = Job(
                    inputs=task.inputs,
                    context=agent.context(task.case),
                    env=variables.env | session.environment(slot.gateway),
                    timeout_sec=agent.manifest.runtime.timeout_sec,
                    on_turn=session.next_turn,
                    on_home=session.set_home,
                )
                outcome = await slot.run(job)
            finally:
                traffic = await session.close()
        steps = _steps(task, outcome, traffic)
        usage = _usage(steps, outcome, traffic)
        meta = _meta(Clock(started, datetime.now(zone)), usage, traffic)
        secrets = {**variables.secrets, **traffic.addresses}
        trace = Redactor(secrets, slot.folders).trace(
            Trace(name=task.case.id, model=traffic.model, steps=steps, meta=meta)
        )
        redactor = Redactor(secrets)  # a traceback keeps its paths, to be opened
        error = _error(task, outcome, traffic, redactor)
        if outcome.error and variables.missing:
            error = f"{error} {_PLACEHOLDERS.format(', '.join(variables.missing))}"
        return Take(trace, usage, traffic, started, redactor.text(outcome.log), error)


def _after(first: Take, second: Take) -> Take:
    """The second take, with the miss that led to it and what both spent."""
    spent = total_spent([first.traffic.spent_usd, second.traffic.spent_usd])
    miss = first.traffic.miss or second.traffic.miss
    return replace(second, traffic=replace(second.traffic, miss=miss, spent_usd=spent))


def total_spent(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if len(known) == len(amounts) else None


def _zone(name: str | None) -> tzinfo:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name) if name else UTC
    return UTC


def _steps(task: Task, outcome: Outcome, traffic: Traffic) -> tuple[Step, ...]:
    steps: list[Step] = []
    # The input that went unanswered is kept, with whatever the agent did about it.
    for turn, given in enumerate(task.inputs[: len(outcome.replies) + 1], 1):
        steps.append(UserStep(content=input_text(given)))
        wire = traffic.steps.get(turn, ())
        if turn > len(outcome.replies):
            return (*steps, *wire)
        reply = outcome.replies[turn - 1]
        said = (AssistantStep(content=reply),) if isinstance(reply, str) else reply
        if isinstance(reply, str) or _says_nothing_of_calls(task.agent, said):
            steps += (step for step in wire if step.tool_calls)
        steps += said
    return tuple(steps)


def _says_nothing_of_calls(agent: Agent, said: tuple[AssistantStep, ...]) -> bool:
    """An empty `toolCalls` says that there were none, and so does a framework's silence."""
    own = agent.adapter in ("python", "command")
    return own and not any("tool_calls" in step.model_fields_set for step in said)


def _usage(steps: tuple[Step, ...], outcome: Outcome, traffic: Traffic) -> Usage:
    calls = sum(len(step.tool_calls) for step in steps if step.kind == "assistant")
    latency = traffic.usage.latency_ms or 0.0
    if traffic.source != "replayed":
        latency = max(latency, outcome.latency_ms)
    return traffic.usage.model_copy(update={"tool_calls": calls, "latency_ms": round(latency, 1)})


def _meta(clock: Clock, usage: Usage, traffic: Traffic) -> dict[str, Any]:
    meta: dict[str, Any] = {
        "schema": SCHEMA,
        **clock.to_meta(),
        "now": traffic.now.isoformat(),
        "latencyMs": usage.latency_ms,
    }
    if usage.model_calls:
        meta["usage"] = usage.model_dump(include={"model_calls", "input_tokens", "output_tokens"})
        meta["costUsd"] = usage.cost_usd
    return meta


def _error(task: Task, outcome: Outcome, traffic: Traffic, redactor: Redactor) -> str | None:
    direct = _calls_its_provider_itself(task)
    if outcome.error is None:
        around = outcome.model_calls > traffic.possible_model_calls
        return f"The agent {_AROUND}" if around and not direct else None
    error = redactor.text(outcome.error)
    if len(error) > _MOST_ERROR_CHARACTERS:
        half = _MOST_ERROR_CHARACTERS // 2
        error = f"{error[:half]} … {error[-half:]}"
    around = traffic.usage.model_calls == 0 and bool(_UNREACHED.search(error))
    return f"{error} It seems that it {_AROUND}" if around and not direct else error


def _calls_its_provider_itself(task: Task) -> bool:
    """Whether it is set up as the docs say for a provider that the gateway cannot reach."""
    runtime = task.agent.manifest.runtime
    unreplayed = task.agent.policy(task.case).policy == "actions"
    return unreplayed and runtime.network and bool(runtime.secret_env_keys)
