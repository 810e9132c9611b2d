"""The line protocol: one line in for each input, and one reply line back."""

import asyncio
import contextlib
import json
import time
from collections.abc import Mapping
from typing import Any

from agentbench.adapters.replies import Reply, is_reply, parse_line, read_reply
from agentbench.errors import AgentbenchError
from agentbench.sandbox.contract import Child, Job, Outcome
from agentbench.sandbox.exits import describe_exit
from agentbench.sandbox.log import CHUNK_BYTES, Log

MAX_REPLY_BYTES = 32 * 1024 * 1024
EXIT_GRACE_SEC = 2


def json_line(value: Any) -> bytes:
    return json.dumps(value).encode() + b"\n"


class Conversation:
    """One case's exchange with a program. What it gathered stays readable after a failure."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.log = Log()
        self.replies: list[Reply] = []
        self.seconds = 0.0
        self.model_calls = 0  # as the framework counts them
        self._unread = bytearray()
        self._asked_at = 0.0
        self._passed_over = False  # a line of stdout, since the last reply

    async def ask_all(self, child: Child, *, driver: bool) -> None:
        """`driver` says that the program is ours: it writes nothing but replies and errors."""
        context: Mapping[str, Any] = {} if driver else self.job.context
        for value in self.job.inputs:
            self.job.on_turn()
            self._asked_at = time.perf_counter()
            line = json_line({"input": value} | ({"context": dict(context)} if context else {}))
            await child.write(line)
            reply = await self._next_reply(child, driver)
            if reply is None:
                raise AgentbenchError(await self.explain_exit(child, driver))
            self.seconds += time.perf_counter() - self._asked_at
            self.replies.append(reply)
            self._passed_over = False

    async def hang_up(self, child: Child, *, driver: bool) -> None:
        """Close the program's input. It is no fault if the program then keeps running."""
        child.close_stdin()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(EXIT_GRACE_SEC):
                if await self._next_reply(child, driver) is not None:
                    raise AgentbenchError(
                        "The agent wrote more replies than it had inputs. Answer each input "
                        "with one line, and write anything else to stderr."
                    )
                if await child.wait() != 0:
                    raise AgentbenchError(await self.explain_exit(child, driver))

    def outcome(self, error: str | None) -> Outcome:
        latency_ms = self.seconds * 1000
        return Outcome(tuple(self.replies), self.log.text(), error, latency_ms, self.model_calls)

    def progress(self) -> str:
        answered, total = len(self.replies), len(self.job.inputs)
        if answered == total:
            return "after its last reply"
        return "before answering" + (f" input {answered + 1} of {total}" if total > 1 else "")

    def mistaken_reply(self) -> str:
        """A sentence on what a command wrote to stdout in the place of a reply, if anything."""
        if not (self._unread.strip() or self._passed_over):
            return ""
        return (
            " Its stdout ends with a line that is no reply, or lacks its line break. A reply is "
            'one whole line such as {"content": "..."}. See the case\'s log.'
        )

    async def _next_reply(self, child: Child, driver: bool) -> Reply | None:
        while line := await self.next_line(child.stdout):
            if not (driver or is_reply(line)):
                self.log.add(line)
                self._passed_over = True
                continue
            data = parse_line(line)
            if driver and "error" in data:
                raise AgentbenchError(str(data["error"]))
            if not (driver and "ready" in data):
                self.model_calls += data.get("modelCalls", 0) if driver else 0
                return read_reply(data)
            self._asked_at = time.perf_counter()  # so far it was starting, not answering
        return None

    async def next_line(self, stream: asyncio.StreamReader) -> bytes:
        searched = 0
        while not (end := self._unread.find(b"\n", searched) + 1):
            searched = len(self._unread)
            if searched > MAX_REPLY_BYTES:
                raise AgentbenchError(
                    f"The agent wrote a line of over {MAX_REPLY_BYTES >> 20} MiB, the limit for "
                    "a reply, and was stopped. Have it return less."
                )
            if not (data := await stream.read(CHUNK_BYTES)):
                end = searched
                break
            self._unread += data
        line = bytes(self._unread[:end])
        del self._unread[:end]
        return line

    def keep_unfinished_line(self) -> None:
        with contextlib.suppress(AgentbenchError):
            self.log.add(bytes(self._unread))

    async def explain_exit(self, child: Child, driver: bool) -> str:
        code = await child.wait()
        await asyncio.sleep(0.05)  # for its last words to reach the log
        text = f"The agent {describe_exit(code)} {self.progress()}."
        if code == 0 and not driver:
            return f'{text} For each line of stdin, write one such as {{"content": "..."}}.'
        last = self.log.last_line() if code > 0 else ""
        return f"{text} It wrote: {last}" if last else text
