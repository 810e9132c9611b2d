"""The variables that an agent's manifest asks for, and files of variables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from agentbench.errors import AgentbenchError, InvalidFileError
from agentbench.files import read_text, shown
from agentbench.gateway.services import agent_variables
from agentbench.registry.agent import Agent

_ASSIGNMENT = re.compile(
    r"""\s*(?:export\s+)?(?P<name>[A-Za-z_]\w*)\s*=[ \t]*
        (?:"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>[^']*)'|(?P<bare>(?!["'])[^\n]*?))
        [ \t]*(?:(?<=[ \t"'])\#[^\n]*)?(?:\n|\Z)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NOTHING = re.compile(r"[ \t]*(?:#[^\n]*)?(?:\n|\Z)")


@dataclass(frozen=True)
class Variables:
    env: dict[str, str]
    secrets: dict[str, str]  # those of `env` whose values are never stored or shown
    missing: tuple[str, ...]  # the secrets that got a placeholder


def variables_for(agent: Agent, environ: Mapping[str, str], *, may_go_live: bool) -> Variables:
    """A missing secret is an error if a provider may be called, and else gets a placeholder."""
    runtime, from_gateway = agent.manifest.runtime, agent_variables(agent.manifest, "")
    plain = (*runtime.env_keys, *agent.manifest.adapter.env_keys)
    secrets, missing = {}, []
    for name in (*runtime.secret_env_keys, *runtime.optional_secret_env_keys):
        if name in from_gateway:
            continue
        if environ.get(name):
            secrets[name] = environ[name]
        elif name in runtime.secret_env_keys and may_go_live:
            raise AgentbenchError(
                f"{name} is not set, and {shown(agent.folder / 'agent.toml')} lists it in "
                "secret_env_keys. Set it, give it in --env-file, or use --mode replay."
            )
        elif name in runtime.secret_env_keys:
            secrets[name] = f"agentbench-placeholder-{name}"
            missing.append(name)
    passed = {name: environ[name] for name in plain if name in environ}
    return Variables(runtime.env | passed | secrets, secrets, tuple(missing))


def read_env_file(path: Path) -> dict[str, str]:
    """NAME=value lines, with `export`, quotes and comments as .env files have them."""
    text, at, found = re.sub(r"\r\n?", "\n", read_text(path)), 0, {}
    while at < len(text):
        match = _NOTHING.match(text, at) or _ASSIGNMENT.match(text, at)
        if match is None or "\0" in match[0]:
            # The line is not quoted, since it may hold a secret.
            line = text.count("\n", 0, at) + 1
            raise InvalidFileError(f"{shown(path)}: line {line} is not NAME=value. Correct it.")
        if match.re is _ASSIGNMENT:
            double = re.sub(r'\\([n"\\])', _unescape, match["double"] or "")
            found[match["name"]] = double or match["single"] or match["bare"] or ""
        at = match.end()
    return found


def _unescape(escape: re.Match[str]) -> str:
    return "\n" if escape[1] == "n" else escape[1]
