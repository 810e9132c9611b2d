"""Builds an agent's image, once for each content."""

import asyncio
import contextlib
import os
import posixpath
import re
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import docker

from agentbench.errors import AgentbenchError
from agentbench.files import sha256
from agentbench.registry.agent import Agent
from agentbench.runtimes.contract import RuntimeUnavailableError
from agentbench.runtimes.docker.api import Api
from agentbench.runtimes.docker.context import pack
from agentbench.runtimes.docker.installs import NOBODY, in_image
from agentbench.runtimes.docker.recipe import (
    DOCKERFILE,
    Recipe,
    context_of,
    generated_recipe,
    overlay_recipe,
    own_recipe,
)

REPOSITORY = "agentbench-agent"
BUILD_SEC = 3600

_KEPT_IMAGES = 3
_KEPT_SEC = 24 * 3600  # a younger image may be about to be used by another run
_DIGITS = 20
_LOG_LINES = 15
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PROGRESS = re.compile(r"\s*$|Step \d+/| ---> |Removing intermediate container")


@dataclass(frozen=True)
class Image:
    id: str
    env: Mapping[str, str]
    root: str
    folders: tuple[str, ...]  # the agent works in the first that exists
    user: str | None = None  # None: the image's own
    sealed: tuple[str, ...] = ()  # folders that `user` cannot write to, which need no watching


async def local_image(api: Api, name: str) -> dict[str, Any]:
    """The details of an image, which is pulled only if the engine lacks it."""

    def work(client: docker.APIClient) -> dict[str, Any]:
        if not (found := _inspect(client, name)):
            for event in client.pull(name, stream=True, decode=True):
                if "error" in event:
                    raise docker.errors.DockerException(event["error"])
            found = _details(client, name)
        return found

    try:
        return await api.call(f"pull {name}", work)
    except RuntimeUnavailableError:
        raise
    except AgentbenchError as error:
        raise AgentbenchError(f"{error} Check that `docker pull {name}` works here.") from None


async def agent_image(api: Api, agent: Agent) -> Image:
    build, workdir = agent.manifest.build, agent.manifest.launch.workdir
    if build.dockerfile:
        base = await _built(
            api, agent, await asyncio.to_thread(own_recipe, agent, build.dockerfile)
        )
        if not workdir and (root := _setting(base, "WorkingDir").rstrip("/")):
            # The context is usually copied there whole, with the agent's folder somewhere in it.
            inner = os.path.relpath(agent.folder, context_of(agent)).replace(os.sep, "/")
            folders = () if inner.split("/")[0] in (".", "..") else (f"{root}/{inner}",)
            return _image(base, root, (*folders, root))
    elif build.image:
        base = await local_image(api, build.image)
    else:
        recipe, install = await asyncio.to_thread(generated_recipe, agent)
        image = _with_our_copy(await _built(api, agent, recipe), agent)
        return replace(image, user=NOBODY, sealed=install.sealed)
    if workdir:
        folder = posixpath.join(_setting(base, "WorkingDir") or "/", workdir)
        return _image(base, folder, (folder,))
    recipe = await asyncio.to_thread(overlay_recipe, agent, base["Id"], _setting(base, "User"))
    return _with_our_copy(await _built(api, agent, recipe), agent)


def _with_our_copy(details: dict[str, Any], agent: Agent) -> Image:
    return _image(details, in_image(agent, agent.root), (in_image(agent, agent.folder),))


def _image(details: dict[str, Any], root: str, folders: tuple[str, ...]) -> Image:
    env = dict(pair.partition("=")[::2] for pair in _setting(details, "Env"))
    return Image(details["Id"], {"PATH": _DEFAULT_PATH} | env, root, folders)


def _setting(details: dict[str, Any], name: str) -> Any:
    return (details.get("Config") or {}).get(name) or ""


async def _built(api: Api, agent: Agent, recipe: Recipe) -> dict[str, Any]:
    digest = await asyncio.to_thread(pack, recipe.entries)

    def look(client: docker.APIClient) -> dict[str, Any] | None:
        return _inspect(client, f"{REPOSITORY}:{_tag(client, agent, recipe, digest)}")

    if found := await api.call("look for an image", look):
        return found
    with tempfile.TemporaryFile(buffering=0) as context:
        # Hashed again, so that a file saved in the meantime cannot put the wrong tag on it.
        digest = await asyncio.to_thread(pack, recipe.entries, context)
        return await _build_in_time(api, agent, recipe, context, digest)


async def _build_in_time(
    api: Api, agent: Agent, recipe: Recipe, context: IO[bytes], digest: str
) -> dict[str, Any]:
    work = partial(_build, agent=agent, recipe=recipe, context=context, digest=digest)
    try:
        async with asyncio.timeout(BUILD_SEC):
            return await api.call(f"build {recipe.source}", work)
    except TimeoutError:
        raise AgentbenchError(
            f"Building {recipe.source} took over {BUILD_SEC // 60} minutes. "
            "Build the image in an earlier step, and name it as [build] image."
        ) from None


def _build(
    client: docker.APIClient, agent: Agent, recipe: Recipe, context: IO[bytes], digest: str
) -> dict[str, Any]:
    context.seek(0)
    events = client.build(
        fileobj=context,
        custom_context=True,
        dockerfile=DOCKERFILE,
        rm=True,
        forcerm=True,
        decode=True,
    )
    image = _follow(events, recipe)
    # Only now are the base images sure to be here.
    client.tag(image, REPOSITORY, _tag(client, agent, recipe, digest))
    _prune(client, agent)
    return _details(client, image)


def _follow(events: Iterable[dict[str, Any]], recipe: Recipe) -> str:
    """The new image's id. A failure is explained by its step, and the end of that step's output."""
    image, step = "", ""
    output: deque[str] = deque(maxlen=200)
    for event in events:
        text = event.get("stream", "")
        if started := re.match(r"Step \d+/\d+ : (.*)", text):
            step = started[1]
            output.clear()
        output.append(text[-2000:])
        image = event.get("aux", {}).get("ID", image)
        if error := event.get("error"):
            raise AgentbenchError(_explain(recipe, step, "".join(output), error))
    if not image:
        raise AgentbenchError(f"Docker broke off the build of {recipe.source}. Run again.")
    return image


def _explain(recipe: Recipe, step: str, output: str, error: str) -> str:
    lines = [
        line[:300] for line in _COLOUR.sub("", output).splitlines() if not _PROGRESS.match(line)
    ]
    if not (lines and "returned a non-zero code" in error):
        lines.append(error[:600])
    remedy = recipe.remedy
    if "BuildKit" in error:
        remedy = "Build the image in an earlier step, and name it as [build] image."
    elif step.upper().startswith("FROM"):
        remedy = "Check that `docker pull` of that image works here."
    said = "".join(f"\n  {line}" for line in lines[-_LOG_LINES:])
    return f"Building {recipe.source} failed at `{step[:200]}`. {remedy}{said}"


def _tag(client: docker.APIClient, agent: Agent, recipe: Recipe, digest: str) -> str:
    """A base image that was rebuilt or pulled anew is new content too."""
    bases = [(_inspect(client, name) or {}).get("Id") for name in recipe.bases]
    return f"{agent.id}-{sha256(repr((digest, bases)).encode())[:_DIGITS]}"


def _details(client: docker.APIClient, name: str) -> dict[str, Any]:
    return dict(client.inspect_image(name))  # type: ignore[no-untyped-call]


def _inspect(client: docker.APIClient, name: str) -> dict[str, Any] | None:
    try:
        return _details(client, name)
    except docker.errors.APIError:  # not found, or not a name at all; the build will say which
        return None


def _prune(client: docker.APIClient, agent: Agent) -> None:
    for tag in outdated(client.images(REPOSITORY), agent.id, time.time()):
        with contextlib.suppress(docker.errors.APIError):  # in use, or another run was first
            client.remove_image(tag)


def outdated(images: Iterable[Mapping[str, Any]], agent_id: str, now: float) -> list[str]:
    """The tags of an agent's images that are neither among its newest nor recent."""
    own = re.compile(rf"{REPOSITORY}:{re.escape(agent_id)}-[0-9a-f]{{{_DIGITS}}}")
    tags = [
        (i["Created"], tag) for i in images for tag in i["RepoTags"] or () if own.fullmatch(tag)
    ]
    return [tag for created, tag in sorted(tags)[:-_KEPT_IMAGES] if created < now - _KEPT_SEC]
