"""What containers cost, against the process runtime."""

import os
import tempfile
from pathlib import Path

from benchmarks.table import Row, time_command
from tests.support.engine import connect
from tests.support.project import COMMAND, Project

CASES = 1000
TARGET = "at most twice the process runtime, plus 3 s"
WORK = f"`run`, {CASES:,} cases of a trivial `python` agent in containers, image built"


def measure() -> list[Row]:
    if not os.environ.get("DOCKER_HOST"):
        return [Row(WORK, "not measured: DOCKER_HOST is not set", "", TARGET, None)]
    connect()
    return [_speed()]


def _speed() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        cases = {f"case-{number}": [f"Hello {number}"] for number in range(CASES)}
        project.agent("echo", "def respond(message):\n    return message\n", cases=cases)
        project.accept("--runtime", "process")
        project.run("echo/case-0", "--runtime", "docker")
        process, docker = (
            time_command([*COMMAND, "run", "--runtime", runtime], cwd=folder, env=project.env)
            for runtime in ("process", "docker")
        )
    return Row(
        WORK,
        f"{docker:.1f} s; in processes {process:.1f} s",
        f"{docker / process:.2f} times",
        TARGET,
        docker <= 2 * process + 3,
    )
