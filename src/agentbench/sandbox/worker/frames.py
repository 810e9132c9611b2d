"""The messages between the runner and a worker: a kind, a length, then that many bytes."""

from __future__ import annotations

# The worker's first output. Anything before it was printed by the interpreter's own start-up.
GREETING = b"\0agentbench worker\0"
HEADER_BYTES = 5

# To the worker.
START = b"S"  # a case, with its environment; answered with START once its process exists
INPUT = b"I"
CLOSE = b"C"  # the case's input has ended
KILL = b"K"  # asks it to log its stack and end; one that does not is killed with the worker

# From the worker.
REPLY = b"R"
LOG = b"L"
CRASH = b"!"  # the worker's own traceback, as it ends
DIRTY = b"D"  # the case left a process or a file that the worker cannot remove
EXIT = b"X"  # the exit code; unless DIRTY came first, all that the case left is gone


def frame(kind: bytes, data: bytes = b"") -> bytes:
    return kind + len(data).to_bytes(HEADER_BYTES - 1, "big") + data


def parse_header(header: bytes) -> tuple[bytes, int]:
    return header[:1], int.from_bytes(header[1:], "big")
