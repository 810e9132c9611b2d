"""A program on this machine, started through a keeper (drivers/keeper.py)."""

import asyncio
import contextlib
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from agentbench.errors import AgentbenchError
from agentbench.runtimes.drivers.descendants import end_by_home, kill

DRIVERS = Path(__file__).parent.parent / "drivers"

_BUFFER_BYTES = 1 << 20
_END_SEC = 10


class StartError(AgentbenchError):
    """The message is the system's reason alone."""


class KeptChild:
    """Call `start` once, and `end` whatever happens."""

    def __init__(self) -> None:
        self.stdout = asyncio.StreamReader(_BUFFER_BYTES)
        self.stderr = asyncio.StreamReader(_BUFFER_BYTES)
        self._news = asyncio.StreamReader()
        self._keeper: subprocess.Popen[bytes] | None = None
        self._stdin: asyncio.WriteTransport | None = None
        self._lifeline: asyncio.WriteTransport | None = None
        self._outputs: list[asyncio.ReadTransport] = []
        self._exit: asyncio.Task[int] | None = None

    async def start(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: str, scratch: str = ""
    ) -> None:
        """The keeper removes `scratch` if the runner dies."""
        loop, reading = asyncio.get_running_loop(), asyncio.StreamReaderProtocol
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                self._lifeline, _ = await loop.create_unix_connection(
                    partial(reading, self._news), sock=ours
                )
                keeper = self._keeper = _start_keeper(theirs.fileno())
        except OSError as error:
            raise StartError(error.strerror) from None
        self._stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, keeper.stdin)
        for pipe, reader in ((keeper.stdout, self.stdout), (keeper.stderr, self.stderr)):
            transport, _ = await loop.connect_read_pipe(partial(reading, reader), pipe)
            self._outputs.append(transport)
        order = marshal.dumps((list(argv), dict(env), cwd, scratch))
        self._lifeline.write(b"%d\n%b" % (len(order), order))
        answer = await self._hear()
        if not answer.isdigit():
            raise StartError(answer.removeprefix("!") or "its keeper ended first")
        self._exit = asyncio.create_task(self._watch(int(answer), scratch))

    async def write(self, data: bytes) -> None:
        if self._stdin and not self._stdin.is_closing():
            self._stdin.write(data)

    def close_stdin(self) -> None:
        if self._stdin:
            self._stdin.close()

    async def wait(self) -> int:
        assert self._exit
        return await asyncio.shield(self._exit)

    async def end(self) -> None:
        """Kill the program and all that it started. Output already written stays readable."""
        if self._lifeline and not self._lifeline.is_closing():
            if self._exit and not self._exit.done():
                self._lifeline.write(b"\n")
                await asyncio.wait((self._exit,), timeout=_END_SEC)
            self._lifeline.close()
        if self._keeper:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_END_SEC):
                    while self._keeper.poll() is None:
                        await asyncio.sleep(0.001)
            self._keeper.kill()
            self._keeper.wait()
        await asyncio.sleep(0)  # the pipes' last bytes are read on the loop's next turn
        if self._stdin and (not self._stdin.is_closing() or self._stdin.get_write_buffer_size()):
            self._stdin.abort()
        for transport in self._outputs:
            transport.close()

    async def _hear(self) -> str:
        try:
            return (await self._news.readline()).decode().strip()
        except OSError:
            return ""

    async def _watch(self, pid: int, scratch: str) -> int:
        if code := await self._hear():
            return int(code)
        kill(-pid)  # the keeper was killed, and can no longer do it
        if scratch:
            end_by_home(scratch)
        return -signal.SIGKILL


def _start_keeper(lifeline: int) -> "subprocess.Popen[bytes]":
    # A session of its own keeps Ctrl-C, and a kill of the runner's whole group, away from it.
    return subprocess.Popen(
        [sys.executable, "-I", "-S", str(DRIVERS / "start.py"), "keeper", str(lifeline)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=library_variables(),
        pass_fds=(lifeline,),
        start_new_session=True,
    )


def library_variables() -> dict[str, str]:
    """Some builds of Python cannot start without these."""
    names = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")
    return {name: os.environ[name] for name in names if name in os.environ}
