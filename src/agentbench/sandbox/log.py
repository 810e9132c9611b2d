"""A case's output, within limits."""

import asyncio
import string

from agentbench.errors import AgentbenchError

KEPT_BYTES = 256 * 1024
MAX_OUTPUT_BYTES = 64 * 1024 * 1024
CHUNK_BYTES = 256 * 1024

_HALF = KEPT_BYTES // 2
_WORD = f"{string.ascii_letters}{string.digits}-_.~+/=%".encode()


class Log:
    """Keeps the start and the end, where the cause of a crash usually is."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0

    def add(self, data: bytes) -> None:
        """Raises AgentbenchError on the write that takes the output over its limit."""
        room = _HALF - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-_HALF]
        self._size += len(data)
        if self._size - len(data) <= MAX_OUTPUT_BYTES < self._size:
            raise AgentbenchError(
                f"The agent wrote over {MAX_OUTPUT_BYTES >> 20} MiB of output in one case, and "
                "was stopped. Look in its log for a loop, or have it print less."
            )

    async def collect(self, stream: asyncio.StreamReader) -> None:
        while data := await stream.read(CHUNK_BYTES):
            self.add(data)

    def text(self) -> str:
        if self._size <= KEPT_BYTES:
            return _decode(self._head + self._tail)
        # Cut between words: half of a secret would no longer be recognised and redacted.
        head, tail = self._head.rstrip(_WORD), self._tail.lstrip(_WORD)
        left_out = self._size - len(head) - len(tail)
        return f"{_decode(head)}\n[{left_out:,} bytes left out]\n{_decode(tail)}"

    def last_line(self) -> str:
        """The line most likely to explain a crash, or nothing."""
        lines = [line.strip() for line in self.text().splitlines()[-40:] if line.strip()]
        errors = [line for line in lines if "Error" in line.partition(":")[0] and ":" in line]
        return (errors or lines or [""])[-1]


def _decode(data: bytearray) -> str:
    return data.decode("utf-8", "backslashreplace")
