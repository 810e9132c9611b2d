"""Guesses an agent's framework and binding from its source, which is read and never run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentbench.errors import AgentbenchError, InvalidFileError
from agentbench.files import read_json, read_text, shown
from agentbench.registry.detect import python
from agentbench.registry.detect.finding import Finding

__all__ = ["Finding", "detect", "source_files"]

MAX_FILES = 2000

_SUFFIXES = (".py", ".ts", ".mts", ".js", ".mjs")
_NOT_SOURCE = ("node_modules", "__pycache__", "dist", "build", "tests", "test", "site-packages")
_TEST_FILE = re.compile(r"test_.*|conftest\.py|.*[._](test|spec|d)\.\w+")
_MASTRA_EXPORT = re.compile(
    r"^export\s+(?:default|(?:const|let)\s+([\w$]+)\s*(?::[^=]+)?=)\s*new\s+(Agent|Mastra)\b",
    re.MULTILINE,
)
_ACP_AGENT = re.compile(r"\bAgentSideConnection\s*\(")


def detect(path: Path) -> list[Finding]:
    """All that may be the agent in a file or folder, the most likely first."""
    if path.is_file():
        found = _findings(path)
    else:
        found = [f for folder in (path, path / "agent") for f in _listed_graphs(folder)]
        for file in source_files(path):
            with suppress(AgentbenchError):
                found += _findings(file)
    return sorted(found, key=lambda finding: -finding.likelihood)


def source_files(folder: Path) -> Iterator[Path]:
    """The user's own, shallowest first, without tests or other agents' folders."""
    folders, count = [folder], 0
    for current in folders:
        for entry in sorted(os.scandir(current), key=lambda entry: entry.name):
            path = Path(entry.path)
            if entry.name.startswith(".") or entry.is_symlink():
                continue
            if entry.is_dir():
                marked = any(os.path.exists(path / mark) for mark in ("pyvenv.cfg", "agent.toml"))
                if not (marked or entry.name in _NOT_SOURCE):
                    folders.append(path)
            elif entry.is_file() and path.suffix in _SUFFIXES:
                if (count := count + 1) > MAX_FILES:
                    return
                if not _TEST_FILE.fullmatch(entry.name):
                    yield path


def _findings(file: Path) -> list[Finding]:
    if file.name == "langgraph.json":
        return _listed_graphs(file.parent)
    text = read_text(file)
    if file.suffix == ".py":
        try:
            return python.findings(python.parse(text), file)
        except SyntaxError as error:
            raise InvalidFileError(
                f"{shown(file)}: line {error.lineno} is not valid Python: {error.msg}. Correct it."
            ) from None
    if _ACP_AGENT.search(text):
        return [Finding("acp", file, likelihood=90)]
    exports = _MASTRA_EXPORT.findall(text) if "@mastra/core" in text else []
    # An agent before the Mastra instance, whose storage and servers a case does not need.
    return [
        Finding("mastra", file, name or "default", 60 if kind == "Agent" else 50)
        for name, kind in reversed(exports)
    ]


def _listed_graphs(folder: Path) -> list[Finding]:
    file = folder / "langgraph.json"
    config = read_json(file) if file.is_file() else None
    graphs = config.get("graphs") if isinstance(config, dict) else None
    if not isinstance(graphs, dict):
        return []
    return [
        Finding("langgraph", file, name, 100)
        for name, entry in graphs.items()
        if not re.search(r"\.m?[jt]s\b", str(entry))  # LangGraph.js has no adapter
    ]
