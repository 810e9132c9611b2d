"""The runner's end of a sidecar: puts questions to it, and joins its tunnels to the gateway."""

import asyncio
import contextlib
from collections import deque

from agentbench.sandbox.docker.sidecar import messages
from agentbench.sandbox.docker.stream import Stream
from agentbench.sandbox.worker import frames

ANSWER_SEC = 60
_CHUNK_BYTES = 1 << 16
# For a request that the gateway has stopped reading. Waiting would hold up every other frame.
_MAX_UNSENT_BYTES = 128 << 20


class SidecarLostError(Exception):
    """The sidecar has exited or no longer answers."""


class Relay:
    def __init__(self, stream: Stream, gateway_port: int) -> None:
        self._stream = stream
        self._gateway_port = gateway_port
        self._askers: deque[asyncio.Future[bytes | None]] = deque()
        self._connections: dict[bytes, asyncio.StreamWriter] = {}
        self._returns: set[asyncio.Task[None]] = set()
        self.listening = asyncio.create_task(self._listen())

    async def ask(self, kind: bytes, data: bytes = b"") -> bytes:
        answer: bytes | None = None
        if not self.listening.done():
            self._askers.append(future := asyncio.get_running_loop().create_future())
            self._stream.send(frames.frame(kind, data))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(ANSWER_SEC):
                    answer = await future
        if answer is None:
            raise SidecarLostError
        return answer

    async def _listen(self) -> None:
        incoming = self._stream.stdout
        try:
            while True:
                kind, size = frames.parse_header(await incoming.readexactly(frames.HEADER_BYTES))
                data = await incoming.readexactly(size)
                if kind == messages.ANSWER:
                    self._answer(data)
                else:
                    split = messages.NUMBER_BYTES
                    await self._forward(kind, data[:split], data[split:])
        except asyncio.IncompleteReadError:
            pass
        finally:
            while self._askers:
                self._answer(None)
            for gateway in self._connections.values():
                gateway.transport.abort()

    def _answer(self, data: bytes | None) -> None:
        if not (asker := self._askers.popleft()).cancelled():
            asker.set_result(data)

    async def _forward(self, kind: bytes, number: bytes, data: bytes) -> None:
        if kind == messages.OPENED:
            await self._open(number)
        elif (gateway := self._connections.get(number)) is None or gateway.is_closing():
            return
        elif kind == messages.CLOSED:
            with contextlib.suppress(OSError):
                gateway.write_eof()
        elif gateway.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            gateway.transport.abort()
        else:
            gateway.write(data)

    async def _open(self, number: bytes) -> None:
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self._gateway_port)
        except OSError:
            self._stream.send(frames.frame(messages.CLOSED, number))
            return
        self._connections[number] = writer
        task = asyncio.create_task(self._bring_back(number, reader))
        self._returns.add(task)
        task.add_done_callback(self._returns.discard)

    async def _bring_back(self, number: bytes, gateway: asyncio.StreamReader) -> None:
        try:
            with contextlib.suppress(OSError):
                while data := await gateway.read(_CHUNK_BYTES):
                    await self._stream.write(frames.frame(messages.DATA, number + data))
            self._stream.send(frames.frame(messages.CLOSED, number))
        finally:
            self._connections.pop(number).transport.abort()
