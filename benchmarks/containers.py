"""What containers cost: time against the process runtime, and the size of the Action's image."""

import os
import tempfile
from pathlib import Path

from benchmarks.table import Row, time_command
from tests.support.action_image import build_action
from tests.support.engine import PYTHON, connect
from tests.support.project import COMMAND, Project

CASES = 1000
TARGET = "at most twice the process runtime, plus 3 s"
WORK = f"`run`, {CASES:,} cases of a trivial `python` agent in containers, image built"


def measure() -> list[Row]:
    if not os.environ.get("DOCKER_HOST"):
        return [Row(WORK, "not measured: DOCKER_HOST is not set", "", TARGET, None)]
    engine = connect()
    return [_speed(), _size(engine)]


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


def _size(engine) -> Row:
    """Only our own layers, since the base may be a stand-in."""
    image = build_action(engine)
    source, dependencies = (layer["Size"] / 1e6 for layer in image.history()[1:3])
    return Row(
        f"the Action's image, on top of `{PYTHON}`",
        f"dependencies {dependencies:.0f} MB, source {source:.1f} MB",
        f"{dependencies + source:.0f} MB",
        "",
        None,
    )
