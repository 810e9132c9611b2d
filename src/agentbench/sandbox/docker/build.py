"""Has the engine pull an image, or build one once for each content."""

import asyncio
import contextlib
import re
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial
from typing import IO, Any

import docker

from agentbench.errors import AgentbenchError
from agentbench.files import sha256
from agentbench.registry.agent import Agent
from agentbench.sandbox.contract import RuntimeUnavailableError
from agentbench.sandbox.docker.api import Api
from agentbench.sandbox.docker.context import pack
from agentbench.sandbox.docker.recipe import (
    DOCKERFILE,
    Recipe,
)

REPOSITORY = "agentbench-agent"
BUILD_SEC = 3600

_KEPT_IMAGES = 3
_KEPT_SEC = 24 * 3600  # a younger image may be about to be used by another run
_DIGITS = 20
_LOG_LINES = 15
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PROGRESS = re.compile(r"\s*$|Step \d+/| ---> |Removing intermediate container")


async def pulled_image(api: Api, name: str) -> dict[str, Any]:
    """The details of an image, which is pulled only if the engine lacks it."""

    def work(client: docker.APIClient) -> dict[str, Any]:
        if not (found := _inspect(client, name)):
            for event in client.pull(name, stream=True, decode=True):
                if error := _error_in(event):
                    raise docker.errors.DockerException(error)
            found = _details(client, name)
        return found

    try:
        return await api.call(f"pull {name}", work)
    except RuntimeUnavailableError:
        raise
    except AgentbenchError as error:
        raise AgentbenchError(f"{error} Check that `docker pull {name}` works here.") from None


async def built_image(api: Api, agent: Agent, recipe: Recipe) -> dict[str, Any]:
    """The details of the recipe's image, which is built only if the engine lacks it."""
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
        if error := _error_in(event):
            raise AgentbenchError(_explain(recipe, step, "".join(output), error))
    if not image:
        raise AgentbenchError(f"Docker broke off the build of {recipe.source}. Run again.")
    return image


def _error_in(event: Mapping[str, Any]) -> str:
    return str(event.get("errorDetail", {}).get("message") or event.get("error") or "")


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
        remedy = "Check that `docker pull` of its base image works here."
    said = "".join(f"\n  {line}" for line in lines[-_LOG_LINES:])
    where = "" if recipe.generated else f" at `{step[:200]}`"
    return f"Building {recipe.source} failed{where}. {remedy} Docker said:{said}"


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
