"""Answers the runner until its stream closes."""

import _thread
import os
import sys

from ...worker import frames
from ...worker.folders import remove_folder
from . import messages
from .processes import Processes, become_agents_user
from .tunnels import Tunnels
from .watch import Watch

# The containers share a PID namespace, whose first process is in the agent's container.
AGENT_ROOT = b"/proc/1/root"


class Sidecar:
    def __init__(self) -> None:
        self._sending = _thread.allocate_lock()
        self._processes = Processes()
        self._tunnels = Tunnels(self._send)
        self._watch = Watch(AGENT_ROOT)
        self._homes = 0

    def serve(self) -> None:
        self._tunnels.listen()
        stream = sys.stdin.buffer
        while len(header := stream.read(frames.HEADER_BYTES)) == frames.HEADER_BYTES:
            kind, size = frames.parse_header(header)
            data = stream.read(size)
            if kind in (messages.DATA, messages.CLOSED):
                self._tunnels.deliver(data[: messages.NUMBER_BYTES], data[messages.NUMBER_BYTES :])
            else:
                self._send(messages.ANSWER, self._answer(kind, data))

    def _answer(self, kind: bytes, data: bytes) -> bytes:
        match kind:
            case messages.EXIST:
                return b"\0".join(p for p in data.split(b"\0") if os.path.lexists(AGENT_ROOT + p))
            case messages.WATCH:
                self._watch.start({*data.split(b"\0"), messages.SCRATCH.encode()})
                return b""
            case messages.CHANGED:
                return self._watch.changed()
            case messages.HOME:
                self._homes += 1
                home = f"{messages.SCRATCH}/{self._homes}".encode()
                os.mkdir(AGENT_ROOT + home, 0o700)
                return home
            case messages.SWEEP:
                return self._empty_scratch() if self._processes.end_the_rest() else b"a process"
        raise ValueError(f"unknown frame {kind!r}")

    def _empty_scratch(self) -> bytes:
        scratch = AGENT_ROOT.decode() + messages.SCRATCH
        for entry in list(os.scandir(scratch)):
            if entry.is_dir(follow_symlinks=False):
                remove_folder(entry.path)
            else:
                os.unlink(entry.path)
        return b"a file" if os.listdir(scratch) else b""

    def _send(self, kind: bytes, data: bytes) -> None:
        with self._sending:
            sys.stdout.buffer.write(frames.frame(kind, data))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    become_agents_user()
    Sidecar().serve()
    os._exit(0)
