"""The job's checkout. It is read without git, which refuses a folder of another owner."""

import os
import re
from pathlib import Path

from agentbench.errors import AgentbenchError
from agentbench.files import is_inside, write_atomic
from agentbench.review.report import DEFAULT_FOLDER
from agentbench.review.result import CaseResult, Result

# One of these in any path fails actions/upload-artifact, and a bench's names may hold them.
_NOT_UPLOADABLE = re.compile('[":<>|*?]')


def checked_out_commit(workspace: Path) -> str | None:
    try:
        head = (workspace / ".git/HEAD").read_text().strip()
        if head.startswith("ref: refs/"):
            head = (workspace / ".git" / head.removeprefix("ref: ")).read_text().strip()
    except (OSError, ValueError):
        return None
    return head if re.fullmatch(r"[0-9a-f]{40,64}", head) else None


def in_checkout(workspace: Path, file: Path) -> Path:
    path = workspace / file
    if not is_inside(path, workspace):
        raise AgentbenchError(f"{file} leads outside the repository. Replace the link.")
    # A pull request could point the link at other checks, and no edit to these would show.
    if os.path.realpath(path.parent) != str(path.parent):
        raise AgentbenchError(
            f"{file} is reached through a linked folder. Replace the link, or give the "
            "real path in the step's `registry` or `bench` input."
        )
    return path


def path_in_repository(workspace: Path, path: Path) -> str:
    """`path` as the commit has it.

    The checkout may be a folder of the workspace, may hold submodules, and has no `.git` where
    the job's container has no git.
    """
    outermost_first = (p for p in (*reversed(path.parents), path) if p.is_relative_to(workspace))
    root = next((p for p in outermost_first if os.path.exists(p / ".git")), workspace)
    return path.relative_to(root).as_posix()


def with_uploadable_names(result: Result, report: Path) -> Result:
    """Renames the files of the report folder that could not be uploaded. Cases keep their names."""

    def moved(name: str | None) -> str | None:
        if name is None or not _NOT_UPLOADABLE.search(name):
            return name
        new = _NOT_UPLOADABLE.sub(lambda match: f"%{ord(match[0]):X}", name)
        if (report / name).exists():
            os.renames(report / name, report / new)
        return new

    def updated(case: CaseResult) -> CaseResult:
        files = tuple(file.model_copy(update={"source": moved(file.source)}) for file in case.files)
        paths = {key: moved(getattr(case, key)) for key in ("recording", "baseline", "log")}
        return case.model_copy(update={"files": files, **paths})

    return result.model_copy(update={"cases": tuple(map(updated, result.cases))})


def add_to_report(workspace: Path, name: str, data: bytes) -> None:
    write_atomic(workspace / DEFAULT_FOLDER / name, data)
    chown_report(workspace)


def chown_report(workspace: Path) -> None:
    chown_to_runner(workspace / DEFAULT_FOLDER, workspace)


def chown_to_runner(folder: Path, workspace: Path) -> None:
    """The Action runs as root, and later steps may be unable to read or delete root's files."""
    owner = workspace.stat()
    if os.geteuid() != 0 or folder.is_symlink() or not folder.is_dir():
        return
    for parent, folders, files in os.walk(folder):
        for name in (".", *folders, *files):
            os.chown(Path(parent, name), owner.st_uid, owner.st_gid, follow_symlinks=False)
