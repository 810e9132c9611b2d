"""What to do about a report, where that depends on GitHub. Pure."""

import shlex
from typing import Literal

from agentbench.github.bless.command import Command
from agentbench.github.client.payloads import Pull, User
from agentbench.github.comment.marker import Marker, artifact_name
from agentbench.github.settings import Settings
from agentbench.report.markup import code, fence
from agentbench.report.text import plural
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict

Place = Literal["pull request", "fork", "dependabot", "merge queue", "branch"]

_STALE: dict[Place, str] = {
    "pull request": (
        "**Stale cassettes.** Give this workflow a provider's key and re-run it. Or, with a key "
        "of your own, run `agentbench run` and `agentbench bless --all`, and push."
    ),
    "fork": (
        "**Stale cassettes.** This change alters what the model is sent, and a fork's run has no "
        "API key to record the answers. With a key of your own, run `agentbench run` and "
        "`agentbench bless --all`, and push. Without one there is nothing for you to do: a "
        "maintainer can read the change and push it to a branch of this repository, where the "
        "check records it."
    ),
    "dependabot": (
        "**Stale cassettes.** This update alters what the model is sent, and Dependabot's runs "
        "only replay. Read the update, then push any commit to its branch: that run has the "
        "repository's keys, and records."
    ),
    "merge queue": (
        "**Stale in the merge queue.** The queue only replays. This pull request and one merged "
        "ahead of it both change what the model is sent, so no cassette fits the two together. "
        "Update the pull request from its base, bless the report that follows, and queue it again."
    ),
    "branch": (
        "**Stale cassettes.** Open a pull request from this commit. Its check records these "
        "cases again, and a bless there commits them."
    ),
}
_CONFLICT = (
    "If another pull request that re-records these cases is merged first, keep either side of "
    "the conflict and push. The check then records both changes together."
)


def place_of(pull: Pull, actor: User | None) -> Place:
    if pull.from_fork:
        return "fork"
    return "dependabot" if actor and actor.login == "dependabot[bot]" else "pull request"


def next_steps(
    settings: Settings, result: Result, marker: Marker, place: Place, blessed: tuple[str, ...]
) -> str:
    """Ends with the line to copy, where there is something to bless."""
    waiting = [case for case in result.cases if case.blessable and case.name not in set(blessed)]
    paragraphs = [_STALE[place]] if result.counts()[Verdict.STALE] else []
    if any(file.kind == "cassette" and file.replaces for c in result.cases for file in c.files):
        paragraphs += [f"<sub>{_CONFLICT}</sub>"] if place == "pull request" else []
    if waiting and result.shard is None:
        paragraphs.append(_how_to_bless(settings, waiting, marker, place))
    return "\n\n".join(paragraphs)


def _how_to_bless(
    settings: Settings, waiting: list[CaseResult], marker: Marker, place: Place
) -> str:
    cases = plural(len(waiting), "case")
    if marker.context.endswith("/live"):
        return "To accept a live model's new behaviour, run with `mode: record` and bless that."
    if place == "merge queue":
        return "Update the pull request from its base, and bless the report that follows."
    if place in ("fork", "branch"):
        why = "A workflow cannot commit to a fork. " * (place == "fork")
        commands = local_bless(settings, marker, Command())
        return f"{why}**To accept {cases}**, run this in a checkout and push:\n\n{commands}"
    some = f" To accept only some, add names such as {code(shlex.quote(waiting[0].name))}."
    return (
        f"**To accept {cases}**, comment the line below. It takes write permission."
        f"{some * (len(waiting) > 1)}\n\n{fence(f'/bless {marker.review_id}')}"
    )


def local_bless(settings: Settings, marker: Marker, command: Command) -> str:
    """The commands that write in a checkout exactly what a bless would commit."""
    host = settings.server_url.partition("://")[2]
    repository = settings.repository if host == "github.com" else f"{host}/{settings.repository}"
    artifact = artifact_name(marker.context, marker.attempt)
    download = ["gh", "run", "download", str(marker.run_id), "--repo", repository]
    download += ["--name", artifact]
    names = ["--", *command.names] if command.names else ["--all"]
    lines = (
        "report=$(mktemp -d)",
        f'{shlex.join(download)} --dir "$report"',
        f'agentbench bless --from "$report" --review-id {command.review_id or marker.review_id} '
        f"--force {shlex.join(names)}",
    )
    return fence("\n".join(lines), "sh")


def after_bless(commit: str | None, *, starts_runs: bool) -> str:
    if commit is None:
        return ""
    held = (
        " GitHub holds the workflows of a commit that a workflow made: if other checks are "
        "required, click **Approve workflows to run**."
    )
    return f"Blessed in {commit}." + held * (not starts_runs)
