"""What agentbench changes in each Python process of an agent. Variables say which parts apply."""

from __future__ import annotations

import os


def install() -> None:
    """Called as the interpreter starts."""
    if root := os.environ.get("AGENTBENCH_CHECKOUT"):
        from .sources import Sources

        Sources(root).install()
