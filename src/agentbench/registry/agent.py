"""An agent: its entry, manifest and cases, checked against its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast, get_args

from agentbench.compare.policy import Policy, resolve
from agentbench.errors import InvalidFileError
from agentbench.files import is_inside, read_text, read_toml, shown
from agentbench.models import validate
from agentbench.registry.cases import Case, parse_cases
from agentbench.registry.entries import Entry
from agentbench.registry.manifest import Budget, Manifest
from agentbench.registry.tables.adapter import AdapterType

CASE_FILES = ("cases.toml", "cases.json")
_STORES = ("baselines", "cassettes", "cassettes/judge")


@dataclass(frozen=True, eq=False)
class Agent:
    entry: Entry
    manifest: Manifest
    cases: tuple[Case, ...]
    folder: Path  # absolute, symlinks followed
    root: Path  # the repository's, likewise

    @property
    def id(self) -> str:
        return self.entry.agent_id

    @property
    def adapter(self) -> AdapterType:
        return cast(AdapterType, self.manifest.adapter.type or self.entry.framework)

    def policy(self, case: Case, *, live: bool = False) -> Policy:
        return resolve(self.manifest.compare, case.compare, live=live)

    def budget(self, case: Case) -> Budget:
        own = case.budget.model_dump(exclude_unset=True) if case.budget else None
        return self.manifest.budget.model_copy(update=own) if own else self.manifest.budget

    def context(self, case: Case) -> dict[str, Any]:
        return self.manifest.adapter.context | (case.context or {})


def load_agent(entry: Entry, folder: Path, root: Path) -> Agent:
    """Raises InvalidFileError with every problem in `folder`."""
    problems = [
        f"{shown(folder / name)} leads outside the agent's folder. Replace the link with a copy."
        for name in ("agent.toml", "requirement.md", *CASE_FILES, *_STORES)
        if not is_inside(folder / name, folder)
    ]
    if problems:
        raise InvalidFileError(*problems)
    if not (folder / "requirement.md").is_file():
        problems.append(
            f"{shown(folder / 'requirement.md')} is missing. "
            "Create it, with a few lines on what the agent must do."
        )
    cases: tuple[Case, ...] = ()
    try:
        if listed := next((folder / n for n in CASE_FILES if (folder / n).exists()), None):
            cases = parse_cases(read_text(listed), shown(listed))
    except InvalidFileError as error:
        problems += error.problems
    path = folder / "agent.toml"
    try:
        if not path.exists():
            raise InvalidFileError(f"{shown(path)} is missing. `agentbench agent add` writes one.")
        agent = Agent(entry, validate(Manifest, read_toml(path), shown(path)), cases, folder, root)
    except InvalidFileError as error:
        raise InvalidFileError(*error.problems, *problems) from None
    problems[:0] = [
        f"{shown(path)}: {p}" for p in _adapter_problems(agent) + _build_problems(agent)
    ]
    if problems:
        raise InvalidFileError(*problems)
    return agent


def _adapter_problems(agent: Agent) -> list[str]:
    adapter, problems = agent.manifest.adapter, []
    if agent.manifest.agent_id != agent.id:
        problems.append(
            f"agent_id is {agent.manifest.agent_id!r}, but the registry has {agent.id!r}. "
            "Make them the same."
        )
    if agent.adapter not in get_args(AdapterType):
        problems.append(
            f"adapter.type is missing, and the registry's framework {agent.adapter!r} is not an "
            f"adapter. Set it to one of {', '.join(get_args(AdapterType))}."
        )
    elif agent.adapter in ("command", "acp"):
        if not adapter.command:
            problems.append('adapter.command is missing. Add one, such as ["node", "agent.js"].')
    elif adapter.binding is None:
        if not (agent.adapter == "langgraph" and adapter.config):
            problems.append('adapter.binding is missing. Add one, such as "agent.py:respond".')
    elif not all(adapter.binding.rpartition(":")):
        problems.append(
            "adapter.binding must be a file or module, a colon and a name, "
            f'such as "agent.py:respond", got {adapter.binding!r}'
        )
    elif not is_inside(agent.folder / adapter.binding.rpartition(":")[0], agent.root):
        problems.append("adapter.binding leads outside the repository. Move the file inside.")
    if adapter.config and not is_inside(agent.folder / adapter.config, agent.root):
        problems.append("adapter.config leads outside the repository. Move the file inside.")
    return problems


def _build_problems(agent: Agent) -> list[str]:
    build = agent.manifest.build
    context = agent.folder / (build.context or ".")
    if not (is_inside(context, agent.root) and context.is_dir()):
        return [f"build.context must be a folder in the repository, got {build.context!r}"]
    if build.dockerfile:
        dockerfile = context / build.dockerfile
        if not (is_inside(dockerfile, agent.root) and dockerfile.is_file()):
            return [
                f"build.dockerfile names {shown(dockerfile)}, which is not a file in the "
                "repository. Correct it, or remove the key to have one generated."
            ]
    return []
