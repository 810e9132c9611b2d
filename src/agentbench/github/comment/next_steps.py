"""What to do about a report, where that depends on GitHub. Pure."""

import shlex

from agentbench.github.bless.command import Command
from agentbench.github.client.payloads import Pull, User
from agentbench.github.comment.marker import Marker, artifact_name
from agentbench.github.settings import Settings
from agentbench.report.context import Place
from agentbench.report.markup import fence


def place_of(pull: Pull, actor: User | None) -> Place:
    if pull.from_fork:
        return "fork"
    return "dependabot" if actor and actor.login == "dependabot[bot]" else "pull request"


def local_bless(settings: Settings, marker: Marker, command: Command) -> str:
    return fence(local_bless_commands(settings, marker, command), "sh")


def local_bless_commands(settings: Settings, marker: Marker, command: Command) -> str:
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
    return "\n".join(lines)
