"""What agentbench changes in each Python process of an agent. Variables say which parts apply."""

from __future__ import annotations

import os
import sys


def install() -> None:
    """Called as the interpreter starts."""
    if root := os.environ.get("AGENTBENCH_CHECKOUT"):
        from .sources import Sources

        Sources(root).install()
    if renamed := os.environ.get("AGENTBENCH_RENAMED_PACKAGES"):
        from .renamed_packages import RenamedPackages

        folders = dict(line.partition("=")[::2] for line in renamed.split("\n"))
        sys.meta_path.append(RenamedPackages(folders))
