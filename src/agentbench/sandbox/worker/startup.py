"""Copied into each environment that agentbench builds, where every Python imports it at start."""

import os
import sys
from importlib.machinery import SourceFileLoader

_write_bytecode = SourceFileLoader.set_data


def _write_own_bytecode(loader: SourceFileLoader, path: str, data: bytes, **options: int) -> None:
    """Compile installed packages on first use, and never leave __pycache__ in the repository."""
    if os.fspath(path).startswith(os.path.join(sys.prefix, "")):
        _write_bytecode(loader, path, data, **options)


if "AGENTBENCH_SOURCES" in os.environ:
    # The project's own packages are imported from the repository, as they are now.
    sys.path += filter(None, os.environ["AGENTBENCH_SOURCES"].split("\n"))
    SourceFileLoader.set_data = _write_own_bytecode  # type: ignore[assignment]
    sys.dont_write_bytecode = False
