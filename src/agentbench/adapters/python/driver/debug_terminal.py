"""Gives a case the user's terminal, for `run --debug`."""

import contextlib
import os
import sys


def attach_terminal() -> None:
    if not (path := os.environ.get("AGENTBENCH_TERMINAL")):
        return
    terminal = os.open(path, os.O_RDWR | os.O_NOCTTY)
    for standard in (0, 1, 2):
        os.dup2(terminal, standard)
    os.close(terminal)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError):
            stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
