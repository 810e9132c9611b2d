"""Stands between the runner and one program, so that nothing the program starts outlives either.

The lifeline is a socket to the runner. It brings the order, and takes back one line with the
program's id or `!` and why it did not start, then one with its exit code. Any further byte ends
the program. So does the socket's closing, which is how even a killed runner is noticed.
"""

from __future__ import annotations

import marshal
import os
import select
import signal

from .descendants import adopt_orphans, end_by_home, end_children, exit_code, kill, watch_children
from .folders import remove_folder


def main(descriptor: str) -> None:
    lifeline = os.dup(int(descriptor))  # not inherited, and low enough for `select`
    os.close(int(descriptor))
    try:
        with open(lifeline, "rb", closefd=False) as file:
            argv, env, cwd, scratch = marshal.loads(file.read(int(file.readline())))
    except (ValueError, EOFError):
        return  # the runner went before it gave the order
    adopting = adopt_orphans()
    woken = watch_children()
    # A supervisor that signals every process must not leave the program without its keeper.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        os.chdir(cwd)
        os.environ["PATH"] = env.get("PATH", os.defpath)
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        pid = os.posix_spawnp(argv[0], argv, env, setpgroup=0, setsigdef=defaults)
    except (OSError, ValueError) as error:
        _tell(lifeline, f"!{getattr(error, 'strerror', error)}")
        return
    os.close(0)
    runner_lives = _tell(lifeline, str(pid))
    code = None
    while runner_lives and code is None:
        if lifeline in select.select([lifeline, woken], [], [])[0]:
            runner_lives = _hear(lifeline)
            break
        os.read(woken, 4096)
        code = exit_code(pid)
    kill(-pid)
    if code is None:
        kill(pid)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    end_children()
    if scratch and not adopting:
        end_by_home(scratch)
    if not (runner_lives and _tell(lifeline, str(code))) and scratch:
        remove_folder(scratch)
    os._exit(0)


def _tell(lifeline: int, line: str) -> bool:
    try:
        return os.write(lifeline, f"{line}\n".encode()) > 0
    except OSError:
        return False


def _hear(lifeline: int) -> bool:
    try:
        return bool(os.read(lifeline, 1))
    except OSError:
        return False
