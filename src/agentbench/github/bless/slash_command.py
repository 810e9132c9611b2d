"""The `/bless` command."""

import re
import shlex
from dataclasses import dataclass

_COMMAND = re.compile(r"/(?:agentbench[ \t]+)?bless(?:[ \t]+(.*))?", re.IGNORECASE)
_REVIEW_ID = re.compile(r"[0-9a-f]{32}")


@dataclass(frozen=True)
class Command:
    review_id: str | None = None
    names: tuple[str, ...] = ()  # AGENT or AGENT/CASE; none means every case that can be blessed


def parse_command(body: str) -> Command | None:
    """The command must start the comment. One that is quoted or only mentioned is ignored."""
    match = _COMMAND.fullmatch(re.split(r"[\r\n]", body, maxsplit=1)[0])
    if not match:
        return None
    try:
        words = shlex.split(match[1] or "")  # quotes are for a bench's names, which may have spaces
    except ValueError:
        words = match[1].split()
    if words and _REVIEW_ID.fullmatch(words[0]):
        return Command(words[0], tuple(words[1:]))
    return Command(None, tuple(words))
