"""Installs the `semantic` extra, which the image leaves out to stay small."""

import subprocess
import sys
from pathlib import Path

from agentbench.errors import AgentbenchError


def install_requirements(requirements: Path, python: str = sys.executable) -> None:
    from uv import find_uv_bin

    # Away from the checkout and any uv.toml, through which a pull request could pick the index.
    done = subprocess.run(
        [find_uv_bin(), "pip", "install", "--no-config", "--python", python, "-r", requirements],
        cwd=requirements.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise AgentbenchError(
            "the packages of the semantic policy could not be installed. Re-run the job, or set "
            f"UV_DEFAULT_INDEX on the step to an index that it can reach.\n{done.stderr[-1500:]}"
        )
