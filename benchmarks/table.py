"""A benchmark's rows, and how a command is timed."""

import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    work: str
    measured: str  # ours and the reference's, with units
    figure: str  # what the target is about, usually their ratio
    target: str
    met: bool | None  # None where there is no target


def median_seconds(work: Callable[[], object], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_command(argv: Sequence[Any], *, runs: int = 3, code: int = 0, **options: Any) -> float:
    """Median wall seconds of a command, which must exit with `code`."""

    def work() -> None:
        done = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
        if done.returncode != code:
            raise RuntimeError(f"{argv} exited {done.returncode}: {done.stderr.decode()[-2000:]}")

    return median_seconds(work, runs)
