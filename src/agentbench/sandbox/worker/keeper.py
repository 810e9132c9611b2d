"""Runs programs for the runner, one at a time, so that nothing they start outlives either.

The lifeline is a socket to the runner. An order comes with the program's three streams, and is
answered by a line with the program's id (or `!` and why it did not start), then by one with its
exit code. A lone byte ends the program. So does the socket's closing, which is how even a killed
runner is noticed.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import select
import signal
import socket

from .descendants import adopt_orphans, end_by_home, end_children, exit_code, kill, watch_children
from .folders import remove_folder


def main(scratch: str) -> None:
    """`scratch` is removed at the end, and holds the programs' homes. It may be empty."""
    lifeline = socket.socket(fileno=0)
    adopting = adopt_orphans()
    woken, _ = watch_children()
    # A supervisor that signals every process must not leave a program without its keeper.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    with contextlib.suppress(OSError, EOFError):
        while True:
            byte, streams, _, _ = socket.recv_fds(lifeline, 1, 3)
            if not byte:
                break
            # Without streams, the byte was meant for a program that has since ended.
            if streams and (pid := _start(lifeline, streams)):
                code = _attend(lifeline, woken, pid)
                if scratch and not adopting:
                    end_by_home(scratch)
                lifeline.sendall(b"%d\n" % code)
    if scratch:
        remove_folder(scratch)
    os._exit(0)


def _start(lifeline: socket.socket, streams: list[int]) -> int | None:
    with lifeline.makefile("rb") as order:
        argv, env, cwd = marshal.load(order)
    try:
        for stream in streams:
            os.set_inheritable(stream, False)
        os.chdir(cwd)
        os.environ["PATH"] = env.get("PATH", os.defpath)
        return os.posix_spawnp(
            argv[0],
            argv,
            env,
            file_actions=[(os.POSIX_SPAWN_DUP2, stream, n) for n, stream in enumerate(streams)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
    except (OSError, ValueError) as error:
        lifeline.sendall(f"!{getattr(error, 'strerror', error)}\n".encode())
        return None
    finally:
        for stream in streams:
            os.close(stream)


def _attend(lifeline: socket.socket, woken: int, pid: int) -> int:
    """Wait until the program ends or must be ended, then end all that it started."""
    code = None
    with contextlib.suppress(OSError):
        lifeline.sendall(b"%d\n" % pid)
        while code is None and 0 not in select.select([0, woken], [], [])[0]:
            os.read(woken, 4096)
            code = exit_code(pid)
    kill(-pid)
    if code is None:
        kill(pid)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    end_children()
    return code
