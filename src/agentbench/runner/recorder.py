"""Runs a case once, behind the gateway, and makes a trace of it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from agentbench.checks import max_model_calls
from agentbench.checks.table import rules_for
from agentbench.compare.moments import Clock
from agentbench.gateway.contract import Setup
from agentbench.gateway.server import Gateway
from agentbench.registry.agent import Agent
from agentbench.review.result import Mode
from agentbench.runner.agent_errors import agent_error
from agentbench.runner.case_run import CaseRun, total_spent
from agentbench.runner.checking import checked
from agentbench.runner.execution.job import Job
from agentbench.runner.execution.pool import Pool
from agentbench.runner.options import RunOptions
from agentbench.runner.selection import Task
from agentbench.runner.tracing import notes_on_calls, trace_of
from agentbench.runner.variables import Variables, variables_for
from agentbench.sampling.sampler import Sampler
from agentbench.trace.redaction import Redactor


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
        sampler: Callable[[], Sampler] | None = None,
    ) -> CaseRun:
        """Raises AgentbenchError if the agent cannot be set up."""
        agent = task.agent
        if agent not in self._prepared:
            self._prepared[agent] = asyncio.create_task(self._prepare(agent))
        variables = await self._prepared[agent]
        rules = rules_for(agent.manifest, task.case)
        setup = Setup(
            agent=agent,
            mode=mode,
            cassettes=cassettes,
            masks=agent.policy(task.case).masks,
            secrets=variables.secrets,
            now=now,
            max_model_calls=next((v for check, v in rules if check is max_model_calls.CHECK), None),
            confirming=confirming,
            features=task.features,
        )
        run = await self._once(task, setup, variables, sampler)
        if other := run.traffic.retry:
            setup = replace(setup, cassettes={other: cassettes[other]})
            run = _after(run, await self._once(task, setup, variables, sampler))
        if run.traffic.restart:
            setup = replace(setup, mode="record", cassettes={})
            run = _after(run, await self._once(task, setup, variables, sampler))
        return run

    async def stop_preparing(self) -> None:
        for preparing in self._prepared.values():
            preparing.cancel()
        await asyncio.gather(*self._prepared.values(), return_exceptions=True)

    async def _prepare(self, agent: Agent) -> Variables:
        options = self._options
        may_go_live = self.gateway.has_provider and options.mode != "replay"
        variables = variables_for(agent, options.environ, may_go_live=may_go_live)
        await self._pool.prepare(agent, options.runtime_of(agent))
        return variables

    async def _once(
        self,
        task: Task,
        setup: Setup,
        variables: Variables,
        new_sampler: Callable[[], Sampler] | None,
    ) -> CaseRun:
        sampler = new_sampler() if new_sampler else None
        setup = replace(setup, sampler=sampler)
        agent, zone = task.agent, _zone(variables.env.get("TZ"))
        async with self._pool.slot(agent) as slot:
            started = datetime.now(zone)
            session = self.gateway.open(replace(setup, started=started, folders=slot.folders))
            finished = False
            try:
                job = Job(
                    inputs=task.inputs,
                    context=agent.context(task.case),
                    env=variables.env | session.environment(slot.gateway),
                    timeout_sec=agent.manifest.runtime.timeout_sec,
                    on_turn=session.next_turn,
                    on_home=session.set_home,
                    features=task.features,
                    case_id=task.case.id,
                    paused_sec=lambda: sampler.held_sec if sampler else 0.0,
                )
                outcome = await slot.run(job)
                finished = outcome.error is None
            finally:
                traffic = await session.close(agent_finished=finished)
        unredacted, usage = trace_of(task, outcome, traffic, Clock(started, datetime.now(zone)))
        secrets = {**variables.secrets, **traffic.addresses}
        for_trace = Redactor(secrets, slot.folders, task.features)
        redactor = Redactor(secrets)  # a traceback keeps its paths, to be opened
        for token in traffic.credentials:
            for_trace.secret(token)
            redactor.secret(token)
        trace = for_trace.trace(unredacted)
        error = agent_error(task, outcome, traffic, redactor, tuple(variables.missing))
        log, notes = redactor.text(outcome.log), notes_on_calls(task, outcome, traffic)
        run = CaseRun(trace, usage, traffic, started, log, error, notes=notes, sampler=sampler)
        return run if setup.confirming else checked(task, run, outcome, unredacted, redactor)


def _after(first: CaseRun, second: CaseRun) -> CaseRun:
    """The second run, with the miss that led to it and what both spent."""
    spent = total_spent([first.traffic.spent_usd, second.traffic.spent_usd])
    miss = first.traffic.miss or second.traffic.miss
    return replace(second, traffic=replace(second.traffic, miss=miss, spent_usd=spent))


def _zone(name: str | None) -> tzinfo:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name) if name else UTC
    return UTC
