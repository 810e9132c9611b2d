"""What goes into a build: the agent's own Dockerfile or a generated one, and the files."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from agentbench.environments import Project, find_project
from agentbench.files import encode, is_inside, read_text, shown
from agentbench.registry.agent import Agent
from agentbench.sandbox.docker.build_context import Entries, Ignore, select
from agentbench.sandbox.docker.install_steps import (
    Install,
    copy_step,
    in_context,
    in_image,
    install_for,
)

DOCKERFILE = ".agentbench.Dockerfile"

# AgentBehaviorBench adds this folder to each context, with its own package for its own worker.
# Ours is started instead, so the folder only has to exist.
_ABB_RUNTIME = ".abb-runtime"
_ABB_PACKAGE = b"""\
raise ImportError(
    "this image has no copy of AgentBehaviorBench's own package. Remove the import, or copy that "
    "package to .abb-runtime/agentbench in the build context"
)
"""


@dataclass(frozen=True)
class Recipe:
    source: str  # what to call it in a message
    remedy: str  # for a step that fails
    dockerfile: str
    files: Entries
    generated: bool = True  # then its steps mean nothing to the user

    @property
    def entries(self) -> Entries:
        # Listing these two tells Docker to keep them out of a `COPY .`.
        ours = f"{DOCKERFILE}\n.dockerignore\n".encode()
        return {**self.files, DOCKERFILE: encode(self.dockerfile), ".dockerignore": ours}


def context_of(agent: Agent) -> Path:
    return Path(os.path.realpath(agent.folder / (agent.manifest.build.context or ".")))


def own_recipe(agent: Agent, name: str) -> Recipe:
    """The agent's Dockerfile, with its context as `docker build` would send it but for ours."""
    context = context_of(agent)
    dockerfile = context / name
    ignore = Ignore.read(Path(f"{dockerfile}.dockerignore"), context / ".dockerignore")
    text = read_text(dockerfile)
    files: dict[str, Path | bytes] = {
        path.relative_to(context).as_posix(): path for path in select(context, ignore)
    }
    if _ABB_RUNTIME in text and _ABB_RUNTIME not in files:
        files[f"{_ABB_RUNTIME}/agentbench/__init__.py"] = _ABB_PACKAGE
    return Recipe(shown(dockerfile), "Correct that step.", text, files, False)


def overlay_recipe(agent: Agent, image: str, user: str) -> Recipe:
    """The checkout's files on top of an image that supplies everything else."""
    owner = user if ":" in user else f"{user or 0}:0"
    return Recipe(
        f"the image of {agent.id}",
        "Check [build] in agent.toml.",
        f"FROM {image}\nCOPY --chown={owner} source/ {in_image(agent, agent.root)}/\n",
        _source(agent, _top(agent, None), ()),
    )


@dataclass(frozen=True)
class Generated:
    """A generated image: one with the dependencies, and on top of that the source."""

    dependencies: Recipe
    install: Install
    source: Entries

    def on_top_of(self, image: str) -> Recipe:
        dockerfile = f"FROM {image}\n{copy_step('source')}\n"
        return replace(self.dependencies, dockerfile=dockerfile, files=self.source)


def generated_recipes(agent: Agent) -> Generated:
    project = find_project(agent)
    install, top = install_for(agent, project), _top(agent, project)
    folders = list(install.whole_folders)
    whole = _named("whole", agent, [*folders, *_select(agent, top, folders)])
    named = shown(project.manifest) if project else "the agent's folder"
    dependencies = Recipe(
        f"the image generated for {named}",
        "Correct that file or its lock file, or name a Dockerfile of your own in [build].",
        install.dockerfile,
        {**whole, **install.files},
    )
    return Generated(
        dependencies, install, _source(agent, top, ("node_modules",) if project else ())
    )


def recipe_entries(agent: Agent) -> Entries:
    """All that is sent to any build of the agent's image. It needs no engine."""
    build = agent.manifest.build
    if not (build.dockerfile or build.image):
        generated = generated_recipes(agent)
        return {**generated.dependencies.entries, **generated.source}
    own = own_recipe(agent, build.dockerfile).entries if build.dockerfile else {}
    return {f"own/{name}": source for name, source in own.items()} | _source(
        agent, _top(agent, None), ()
    )


def _top(agent: Agent, project: Project | None) -> Path:
    """The context, widened to hold the agent, its project, and the files that it starts from."""
    adapter = agent.manifest.adapter
    named = [(adapter.binding or "").rpartition(":")[0], adapter.config, *(adapter.command or ())]
    paths = [agent.folder / name for name in named if name]
    folders = [
        Path(os.path.realpath(path)).parent
        for path in paths
        if os.path.isfile(path) and is_inside(path, agent.root)
    ]
    if project:
        folders.append(project.top)
    return Path(os.path.commonpath([agent.folder, context_of(agent), *folders]))


def _source(agent: Agent, top: Path, without: tuple[str, ...]) -> dict[str, Path | bytes]:
    return _named("source", agent, [agent.folder, *_select(agent, top, [top], without)])


def _select(
    agent: Agent, top: Path, starts: list[Path], without: tuple[str, ...] = ("node_modules",)
) -> list[Path]:
    """A .dockerignore written for another image may exclude the agent, which this one is for."""
    ignore = Ignore.read(top / ".dockerignore")
    paths = [path for start in starts for path in select(top, ignore, without, start)]
    own = agent.folder.relative_to(top).as_posix()
    if top in starts and agent.folder != top and ignore.excludes(own):
        paths += select(top, ignore.except_for(own), without, agent.folder)
    return paths


def _named(part: str, agent: Agent, paths: list[Path]) -> dict[str, Path | bytes]:
    return {in_context(part, agent, path): path for path in paths}
