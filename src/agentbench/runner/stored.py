"""The files that a case has in git, and the changes to them that a report offers."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from agentbench.errors import InvalidFileError
from agentbench.files import git_blob_id, read_bytes, sha256, shown
from agentbench.registry.agent import Agent
from agentbench.review.plan import FOLDERS
from agentbench.review.report import ReportFolder
from agentbench.review.result import FileChange, FileKind

_IN_REPORT: dict[FileKind, str] = FOLDERS | {"baseline": "recordings"}


@dataclass(frozen=True)
class Stored:
    agent: Agent
    case: str
    files: Mapping[FileKind, bytes]

    @classmethod
    def read(cls, agent: Agent, case: str) -> "Stored":
        files = {}
        for kind, folder in FOLDERS.items():
            path = f"{agent.folder}/{folder}/{case}.json"
            if os.path.islink(path):
                # It could put any file of this machine into a report.
                link = shown(agent.folder / folder / f"{case}.json")
                raise InvalidFileError(f"{link} is a link. Replace it with the file itself.")
            if os.path.exists(path):
                files[kind] = read_bytes(agent.folder / folder / f"{case}.json")
        return cls(agent, case, files)

    def source(self, kind: FileKind) -> str:
        return shown(self.agent.folder / FOLDERS[kind] / f"{self.case}.json")

    def offer(
        self, new: Mapping[FileKind, bytes | None], report: ReportFolder
    ) -> tuple[FileChange, ...]:
        """Put the `new` bytes into the report. None offers to delete the file."""
        name = f"{self.case}.json"
        return tuple(
            file_change(kind, name, self.agent.id, data, self.files.get(kind), report)
            for kind, data in new.items()
            if data is not None or kind in self.files
        )


def file_change(
    kind: FileKind, name: str, agent: str, new: bytes | None, old: bytes | None, into: ReportFolder
) -> FileChange:
    return FileChange(
        kind=kind,
        name=name,
        source=None if new is None else into.write(f"{agent}/{_IN_REPORT[kind]}/{name}", new),
        sha256=None if new is None else sha256(new),
        replaces=None if old is None else git_blob_id(old),
    )


def baseline_names(agent: Agent) -> list[str]:
    folder = agent.folder / FOLDERS["baseline"]
    names = sorted(os.listdir(folder)) if folder.is_dir() else []
    cases = [name[:-5] for name in names if name.endswith(".json") and not name.startswith(".")]
    for case in cases:
        require_plain_name(case, shown(folder / f"{case}.json"))
    return cases


def require_plain_name(case: str, source: str) -> None:
    if "\\" in case or not case.isprintable():
        raise InvalidFileError(f"{source!r} has a backslash or control character. Rename it.")
