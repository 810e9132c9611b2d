"""Starts and ends the program that answers one case."""

import asyncio
import contextlib
import json
import posixpath
from collections.abc import Mapping
from typing import Any

from agentbench.adapters.line_protocol import json_line
from agentbench.registry.agent import Agent
from agentbench.sandbox.base_variables import agent_environment
from agentbench.sandbox.contract import Child, Job, Sandbox
from agentbench.sandbox.warm_worker import ForkedCase, Worker
from agentbench.sandbox.worker.case import home_variables

NO_FORK = "AGENTBENCH_NO_FORK"

_EXIT_SEC = 0.5
_KILL_SEC = 2
# Descriptor 3 carries the replies, and all that the agent prints goes to stderr.
_PRIVATE_CHANNEL = ("sh", "-c", 'exec "$@" 3>&1 1>&2', "sh")


class Launcher:
    """Owns a sandbox, and the warm worker in it."""

    def __init__(self, agent: Agent, sandbox: Sandbox, *, fork: bool) -> None:
        self.sandbox = sandbox
        self.cwd = _working_folder(agent, sandbox)
        self._agent = agent
        self._base = {**sandbox.env} if fork else {**sandbox.env, NO_FORK: "1"}
        self._adapter = agent.manifest.adapter.model_dump(mode="json") | {"type": agent.adapter}
        self._worker: Worker | None = None
        runtime = agent.manifest.runtime
        self._shared_names = {
            *("OPENAI_API_TYPE", "OPENAI_API_VERSION"),  # `import openai` reads them
            *(*runtime.env, *runtime.env_keys, *agent.manifest.adapter.env_keys),
            *(*runtime.secret_env_keys, *runtime.optional_secret_env_keys),
        }

    async def start(self, job: Job) -> Child:
        if self._agent.adapter in ("command", "acp"):
            return await self._spawn(self._agent.manifest.adapter.command or (), job)
        if self._agent.adapter == "mastra":
            driver = ("node", f"{self.sandbox.drivers}/mastra.mjs", json.dumps(self._setup(job)))
            return await self._spawn((*_PRIVATE_CHANNEL, *driver), job)
        worker = await self._warm_worker(job)
        job.on_home(home := next(worker.homes))
        case = await worker.fork(agent_environment(self._base, job.env), home)
        await case.write(json_line(self._setup(job)))
        return case

    async def stop(self, child: Child, *, patient: bool) -> None:
        """End all that the case started. A `patient` stop first lets it end by itself."""
        if isinstance(child, ForkedCase):
            if patient and not child.ended.is_set():
                child.close_stdin()
                await _within(_EXIT_SEC, child.ended)
            if not child.ended.is_set():
                await child.kill()
                await _within(_KILL_SEC, child.ended)
        if not (self._worker and self._worker.idle):
            await self._sweep()

    async def close(self) -> None:
        self._drop_worker()
        await self.sandbox.close()

    async def _spawn(self, argv: tuple[str, ...], job: Job) -> Child:
        job.on_home(home := await self.sandbox.fresh_home())
        env = agent_environment(self._base, job.env) | home_variables(home)
        return await self.sandbox.spawn(argv, env, self.cwd)

    async def _warm_worker(self, job: Job) -> Worker:
        # A framework may read the manifest's variables on import, but never one case's gateway.
        shared = {
            name: value
            for name, value in job.env.items()
            if name in self._shared_names and not value.startswith(self.sandbox.gateway)
        }
        env = agent_environment(self._base, shared)
        if self._worker and not (self._worker.idle and self._worker.env == env):
            await self._sweep()
        if self._worker is None:
            self._worker = await Worker.start(self.sandbox, self._agent.adapter, env, self.cwd)
        return self._worker

    def _setup(self, job: Job) -> Mapping[str, Any]:
        return {
            "adapter": self._adapter,
            "folder": self.sandbox.folder,
            "root": self.sandbox.root,
            "context": dict(job.context),
            "replay_tools": self._agent.manifest.replay.tools,
        }

    async def _sweep(self) -> None:
        self._drop_worker()
        await self.sandbox.sweep()

    def _drop_worker(self) -> None:
        if self._worker:
            self._worker.abandon()
            self._worker = None


def _working_folder(agent: Agent, sandbox: Sandbox) -> str:
    """An absolute `cwd` is a path in the agent's own image, and means nothing outside it."""
    cwd = agent.manifest.adapter.cwd or "."
    if posixpath.isabs(cwd) and sandbox.folder == str(agent.folder):
        return sandbox.folder
    return posixpath.normpath(posixpath.join(sandbox.folder, cwd))


async def _within(seconds: float, event: asyncio.Event) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
