"""The commands that write in a checkout exactly what a bless would commit."""

import shlex

from agentbench.github.bless.slash_command import Command
from agentbench.github.comment.marker import Marker, artifact_name
from agentbench.github.settings import Settings


def local_bless(settings: Settings, marker: Marker, command: Command) -> str:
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
