"""Runs one agent's cases in one sandbox, one at a time, whatever the adapter or the runtime."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from agentbench.adapters.acp import client as acp
from agentbench.adapters.line_protocol import Conversation
from agentbench.errors import AgentbenchError
from agentbench.registry.agent import Agent
from agentbench.runner.execution.launch import Launcher
from agentbench.sandbox.contract import Child, Job, Outcome, RuntimeUnavailableError, Sandbox

_LAST_WORDS_SEC = 2


class _TimedOutError(AgentbenchError):
    pass


class Slot:
    def __init__(
        self, agent: Agent, open_sandbox: Callable[[], Awaitable[Sandbox]], *, fork: bool = True
    ) -> None:
        self.agent = agent
        self.gateway = ""  # its origin as the agent sees it, once the slot is open
        self.folders: dict[str, str] = {}  # likewise, by the names that they are stored under
        self._open_sandbox = open_sandbox
        self._fork = fork
        self._launcher: Launcher | None = None

    async def open(self) -> Launcher:
        if self._launcher is None:
            sandbox = await self._open_sandbox()
            self._launcher = Launcher(self.agent, sandbox, fork=self._fork)
            self.gateway = sandbox.gateway
            self.folders = {"agent-folder": sandbox.folder, "checkout": sandbox.root}
        return self._launcher

    async def close(self) -> None:
        if self._launcher:
            await self._launcher.close()
            self._launcher = None

    async def run(self, job: Job) -> Outcome:
        """Raises only RuntimeUnavailableError. Any other failure is the case's own."""
        talk, error, reusable = Conversation(job), None, False
        try:
            launcher = await self.open()
            error = await self._attend(launcher, talk)
            reusable = await launcher.sandbox.reusable()
        except RuntimeUnavailableError:
            raise
        except AgentbenchError as failure:
            error = error or str(failure)
        finally:
            if not reusable:
                await self.close()
        return talk.outcome(error)

    async def _attend(self, launcher: Launcher, talk: Conversation) -> str | None:
        """See a case from its start until nothing of it runs, and return what went wrong.

        Raises instead where the sandbox is not to be trusted with another case.
        """
        child = await launcher.start(talk.job)
        logging = asyncio.create_task(_failure_of(talk.log.collect, child.stderr))
        talking = asyncio.create_task(_failure_of(self._talk, launcher, child, talk))
        try:
            await asyncio.wait((logging, talking), return_when=asyncio.FIRST_COMPLETED)
            if logging.done() and (flood := logging.result()):
                raise flood
            failure = await talking
            await launcher.stop(child, patient=not isinstance(failure, _TimedOutError))
            if logging.done() or (await asyncio.wait((logging,), timeout=_LAST_WORDS_SEC))[0]:
                failure = failure or logging.result()
            talk.keep_unfinished_line()
        finally:
            logging.cancel()
            talking.cancel()
        if isinstance(failure, _TimedOutError | RuntimeUnavailableError):
            raise failure
        return str(failure) if failure else None

    async def _talk(self, launcher: Launcher, child: Child, talk: Conversation) -> None:
        job, adapter = talk.job, self.agent.adapter
        try:
            async with asyncio.timeout(job.timeout_sec):
                if adapter == "acp":
                    await acp.converse(talk, child, self.agent, launcher.cwd)
                    return
                await talk.ask_all(child, driver=adapter != "command")
        except TimeoutError:
            hint = " and flushes its stdout after each reply" if adapter == "command" else ""
            mistake = talk.mistaken_reply() if adapter == "command" else ""
            raise _TimedOutError(
                f"The agent timed out after {job.timeout_sec:g} s, {talk.progress()}. Check that "
                f"it does not hang{hint}, or raise [runtime] timeout_sec.{mistake}"
            ) from None
        await talk.hang_up(child, driver=adapter != "command")


async def _failure_of(work: Callable[..., Awaitable[None]], *given: Any) -> AgentbenchError | None:
    try:
        await work(*given)
    except AgentbenchError as failure:
        return failure
    return None
