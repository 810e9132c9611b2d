"""The turn loop: sends a case's inputs in order, whatever the adapter."""

import asyncio
import time

from agentbench.adapters.channel import Channel
from agentbench.adapters.table import ADAPTERS
from agentbench.errors import AgentbenchError
from agentbench.registry.agent import Agent
from agentbench.runner.execution.job import Job, Outcome

_SHORTEST_WAIT_SEC = 0.05  # or a run that is held just before its deadline would spin


class TimedOutError(AgentbenchError):
    pass


class Turns:
    """One run of a case. What it gathered stays readable after a failure."""

    def __init__(self, agent: Agent, job: Job) -> None:
        self.job = job
        self.channel = Channel(agent, job.case_id, job.inputs, job.context, job.on_output)
        self.client = ADAPTERS[agent.adapter].client(self.channel)
        self._seconds = 0.0

    async def run(self) -> None:
        """Once the program has started. Raises AgentbenchError."""
        job, now = self.job, asyncio.get_running_loop().time
        started = now()
        asking = asyncio.create_task(self._ask_all())
        try:
            while not asking.done():
                left = started + job.timeout_sec + job.paused_sec() - now()
                if left <= 0:
                    raise TimedOutError(
                        f"The agent timed out after {job.timeout_sec:g} s, "
                        f"{self.channel.progress()}. {self.client.timeout_advice()}"
                    )
                await asyncio.wait((asking,), timeout=min(max(left, _SHORTEST_WAIT_SEC), 3600))
            asking.result()
        finally:
            asking.cancel()
        await self.client.close()

    async def _ask_all(self) -> None:
        await self.client.open()
        for value in self.job.inputs:
            self.job.on_turn()
            self.channel.start_timer()
            self.channel.replies.append(await self.client.ask(value))
            self._seconds += time.perf_counter() - self.channel.asked_at

    def outcome(self, error: str | None) -> Outcome:
        channel = self.channel
        return Outcome(
            replies=tuple(channel.replies),
            log=channel.log.text(),
            error=error,
            latency_ms=max(self._seconds - self.job.paused_sec(), 0) * 1000,
            model_calls=channel.model_calls,
            observed=tuple(channel.observed),
            unapplied_stubs=channel.unapplied_stubs,
        )
