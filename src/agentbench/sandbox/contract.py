"""What the runner asks of a runtime, and what a runtime asks of a sandbox."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Protocol

from agentbench.errors import AgentbenchError

MAX_RESPONSE_BYTES = 32 << 20


class RuntimeUnavailableError(AgentbenchError):
    """No agent can run, as when there is no Docker engine. It ends the run, not one case."""


class Child(Protocol):
    """A running program."""

    @property
    def stdout(self) -> asyncio.StreamReader: ...

    @property
    def stderr(self) -> asyncio.StreamReader: ...

    async def write(self, data: bytes) -> None:
        """To its stdin. Does nothing once it has exited."""

    def close_stdin(self) -> None: ...

    async def wait(self) -> int:
        """Its exit code, or minus the signal that ended it. May be cancelled and repeated."""


class Sandbox(Protocol):
    """Where one job slot runs one agent's cases, one at a time: this machine, or a container.

    Paths are as the agent sees them.
    """

    folder: str  # the agent's own, where it works
    root: str  # the repository's or build context's, which holds `folder`
    package: str  # agentbench's own folder, with sandbox/worker/ and adapters/ in it
    scratch: str  # for this sandbox alone; each case's HOME and TMPDIR are made inside
    python: str  # the interpreter that has the agent's dependencies
    env: Mapping[str, str]  # PATH, and whatever else finds those dependencies
    gateway: str  # its origin, such as http://127.0.0.1:8765; one for all an agent's sandboxes
    has_network: bool  # whether the agent can reach any host but through the gateway

    def start_case(self, env: Mapping[str, str]) -> None:
        """Told the variables of a case that a worker forks, which `spawn` does not see."""

    async def spawn(self, argv: Sequence[str], env: Mapping[str, str], cwd: str) -> Child:
        """Start a program with exactly `env`, one at a time. Raises AgentbenchError if it fails."""

    async def fresh_home(self) -> str:
        """Make an empty folder in `scratch` for a program that `spawn` will start."""

    async def free_port(self) -> int:
        """A loopback port for a server that `spawn` will start."""

    async def exchange(self, port: int, request: bytes) -> bytes:
        """Send bytes to that port, and return all that comes back, up to MAX_RESPONSE_BYTES + 1.

        Raises ConnectionRefusedError if nothing listens there.
        """

    async def clean_up(self) -> None:
        """End all that `spawn` started and that those programs started, and empty `scratch`."""

    async def reusable(self) -> bool:
        """Asked after each case. False once a case has left a trace that the next would see."""

    async def close(self) -> None:
        """Leave no process, container or folder behind. Safe to call twice."""
