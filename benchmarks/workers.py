"""Replayed LangGraph cases on warm workers, against a process for each case."""

import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.table import Row, time_command
from tests.support.engine import connect
from tests.support.examples import script
from tests.support.frameworks import EXAMPLES, ROOT, add_agent
from tests.support.project import COMMAND, Project
from tests.support.provider import Provider

CASES = 30
TARGET = 5


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        project = Project(Path(name))
        folder = _suite(project)
        rows = [_row(project, "process")]
        if not os.environ.get("DOCKER_HOST"):
            return [*rows, Row(_work("docker"), "DOCKER_HOST is not set", "", "", None)]
        connect().add_wheels("-r", folder / "requirements.txt")
        return [*rows, _row(project, "docker")]


def _suite(project: Project) -> Path:
    """The LangGraph example, with cases of two model calls and a tool call each, all blessed."""
    cases = {f"case-{n}": [f"Where is order 1234? This is try {n}."] for n in range(CASES)}
    folder: Path = add_agent(
        project, "refunds", "langgraph", cases=cases, adapter={"binding": "agent.py:graph"}
    )
    shutil.copy(ROOT / "agents" / EXAMPLES["langgraph"] / "agent.py", folder)
    with Provider(script) as provider:
        project.accept("--runtime", "process", env=provider.env)
    return folder


def _row(project: Project, runtime: str) -> Row:
    run = [*COMMAND, "run", "--runtime", runtime, "--mode", "replay"]
    time_command([*run, "refunds/case-0"], runs=1, cwd=project.root, env=project.env)  # builds
    warm = time_command(run, cwd=project.root, env=project.env)
    cold = time_command(
        run, runs=1, cwd=project.root, env=project.env | {"AGENTBENCH_NO_FORK": "1"}
    )
    return Row(
        _work(runtime),
        f"{warm:.1f} s on warm workers; {cold:.1f} s with a process for each case",
        f"{cold / warm:.1f} times faster",
        f"at least {TARGET}",
        cold / warm >= TARGET,
    )


def _work(runtime: str) -> str:
    return f"`run`, {CASES} replayed LangGraph cases, {runtime} runtime"
