"""Writes the workflows and the .gitattributes that a repository needs."""

import json
from importlib.resources import files
from pathlib import Path

from agentbench.errors import AgentbenchError
from agentbench.files import is_inside, read_if_present, shown, write_atomic

ACTION = "agentbench-ci/agentbench@v0"

_WORKFLOWS = ("agentbench.yml", "agentbench-bless.yml", "agentbench-forks.yml")
_UNPINNED = "# zizmor: ignore[unpinned-uses] follows fixes; pin a SHA if you prefer"
_ATTRIBUTES = b"**/cassettes/**/*.json linguist-generated=true merge=binary eol=lf"
_ATTRIBUTES_NOTE = b"# Fold cassettes in diffs, and never merge two recordings line by line."


def write_workflows(root: Path, *, force: bool) -> list[Path]:
    """Returns the files that changed. Nothing is written if an edited workflow is in the way."""
    branch = _default_branch(root)
    wanted = {root / ".github/workflows" / name: workflow(name, branch) for name in _WORKFLOWS}
    present = {path: read_if_present(path) for path in wanted}
    edited = [shown(path) for path, data in present.items() if data not in (None, wanted[path])]
    if edited and not force:
        raise AgentbenchError(
            f"{', '.join(edited)} would be overwritten. Pass --force to replace your version."
        )
    changes = {path: data for path, data in wanted.items() if data != present[path]}
    attributes = read_if_present(root / ".gitattributes") or b""
    if _ATTRIBUTES not in attributes.splitlines():
        changes[root / ".gitattributes"] = _appended(attributes, _ATTRIBUTES_NOTE, _ATTRIBUTES)
    for path in changes:
        if not is_inside(path, root):
            raise AgentbenchError(f"{shown(path)} leads outside the repository. Replace the link.")
    for path, data in changes.items():
        write_atomic(path, data)
    return list(changes)


def workflow(name: str, branch: str = "main") -> bytes:
    text = (files(__package__) / "workflows" / name).read_text(encoding="utf-8")
    text = text.replace("__ACTION__", ACTION).replace("__UNPINNED__", _UNPINNED)
    return text.replace("__BRANCH__", json.dumps(branch)).encode()


def _default_branch(root: Path) -> str:
    """What the clone knows of it; `main` where it knows nothing."""
    pointer = root / ".git/refs/remotes/origin/HEAD"
    text = pointer.read_text(errors="replace") if pointer.is_file() else ""
    return text.strip().partition("ref: refs/remotes/origin/")[2] or "main"


def _appended(text: bytes, *lines: bytes) -> bytes:
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    start = text if not text or text.endswith(b"\n") else text + newline
    return start + b"".join(line + newline for line in lines)
