"""The job's checkout. It is read without git, which refuses a folder of another owner."""

import os
import re
from pathlib import Path

from agentbench.review.report import DEFAULT_FOLDER


def checked_out_commit(workspace: Path) -> str | None:
    try:
        head = (workspace / ".git/HEAD").read_text().strip()
        if head.startswith("ref: refs/"):
            head = (workspace / ".git" / head.removeprefix("ref: ")).read_text().strip()
    except (OSError, ValueError):
        return None
    return head if re.fullmatch(r"[0-9a-f]{40,64}", head) else None


def give_back_report(workspace: Path) -> None:
    """The Action runs as root, and root's files break a self-hosted runner's next checkout."""
    report, owner = workspace / DEFAULT_FOLDER, workspace.stat()
    if os.geteuid() != 0 or report.is_symlink() or not report.is_dir():
        return
    for folder, folders, files in os.walk(report):
        for name in (".", *folders, *files):
            os.chown(Path(folder, name), owner.st_uid, owner.st_gid, follow_symlinks=False)
