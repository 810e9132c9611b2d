"""The `uses:` value by which a workflow finds this Action."""

import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path, PurePosixPath

from agentbench.errors import AgentbenchError
from agentbench.files import is_inside, parse_json, shown
from agentbench.models import table

# With no owner and no `@`, GitHub rejects it. A name that might resolve would get the user's keys.
PLACEHOLDER = "SET-THIS-WITH-agentbench-init--github--action"
FORMS = "OWNER/REPO@REF, docker://IMAGE or ./path"

_REPOSITORY = re.compile(r"[A-Za-z0-9][\w-]*(/[\w.-]+)+@[\w+][\w./+-]*", re.ASCII)
_IMAGE = re.compile(r"docker://[a-z0-9][\w./:-]*[\w](@sha256:[0-9a-f]{64})?", re.ASCII)
_FOLDER = re.compile(r"\./[\w./@+-]*")
_GITHUB_URL = re.compile(
    r"(?:https?|ssh|git)://(?:[^/@]+@)?(?:www\.)?github\.com(?::\d+)?/([\w-]+/[\w.-]+?)"
    r"(?:\.git|/archive/([0-9a-f]{40})\.(?:zip|tar\.gz))?/?",
    re.ASCII | re.IGNORECASE,
)


def checked_reference(text: str, root: Path) -> str:
    """`text` as a workflow in the repository at `root` can use it."""
    text = text.strip()
    if text == "." or _FOLDER.fullmatch(text):
        return _local_action(PurePosixPath(text), root)
    if not (_REPOSITORY.fullmatch(text) or _IMAGE.fullmatch(text)):
        raise AgentbenchError(f"--action must be {FORMS}, got {text!r}.")
    if re.search(r"@(?=\d*[a-f])[0-9a-f]{7,39}$", text):
        raise AgentbenchError(
            f"--action {text}: GitHub refuses a shortened commit. Give all 40 characters."
        )
    return text


def _local_action(path: PurePosixPath, root: Path) -> str:
    folder = root / path
    if ".." in path.parts or not is_inside(folder, root):
        raise AgentbenchError(f"--action ./{path} leads outside the repository.")
    if not (folder / "action.yml").is_file():
        raise AgentbenchError(
            f"{shown(folder)} has no action.yml. Put a copy of agentbench there first. "
            "The path is from the repository's root."
        )
    return "./" + "/".join(path.parts)


def is_pinned(reference: str) -> bool:
    return bool(re.search(r"^\./|@[0-9a-f]{40}$|@sha256:", reference))


def installed_reference() -> str | None:
    """The GitHub repository and commit that this copy was installed from, if pip recorded one."""
    try:
        record = distribution("agentbench-ci").read_text("direct_url.json")
    except PackageNotFoundError:
        return None
    origin = table(parse_json(record, "direct_url.json")) if record else {}
    url = _GITHUB_URL.fullmatch(str(origin.get("url")))
    commit = url and (table(origin.get("vcs_info")).get("commit_id") or url[2])
    if not (url and commit):
        return None
    reference = f"{PurePosixPath(url[1], origin.get('subdirectory', ''))}@{commit}"
    return reference if _REPOSITORY.fullmatch(reference) else None
