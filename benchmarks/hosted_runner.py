"""A stand-in for GitHub's hosted runner, whose every job starts with no images.

Images come from a real registry, and packages from an index, both on the engine's own network.
"""

import contextlib
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock
from urllib.parse import unquote

from docker.errors import APIError

from tests.support import standin
from tests.support.act import ACTION, Act
from tests.support.action_image import job_network
from tests.support.action_release import clone_of_action, image_registry, release
from tests.support.engine import PYTHON, REPOSITORY, connect

_MB = 1e6


@dataclass(frozen=True)
class JobTimes:
    seconds: float
    phases: dict[str, float]
    downloaded: int  # bytes of images, packages and the cache
    images_built: int  # or loaded from the cache

    def __str__(self) -> str:
        phases = ", ".join(f"{name} {value:.1f}" for name, value in self.phases.items() if value)
        return f"{self.seconds:.1f} s ({phases}); {self.downloaded / _MB:.0f} MB downloaded"


@contextlib.contextmanager
def hosted_runner(folder: Path, requirements: list[Path]):
    if os.geteuid() or "AGENTBENCH_TEST_REGISTRY" not in os.environ:
        raise RuntimeError('it needs root, and `eval "$(.ci/act.sh)"`')
    with contextlib.ExitStack() as stack:
        engine = stack.enter_context(_own_engine(folder / "engine"))
        for file in requirements:
            engine.mounts_for_wheels("-r", file)
        sockets = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        hub, network = stack.enter_context(job_network(engine, folder / "github", sockets))
        registry = stack.enter_context(image_registry(engine, folder / "registry"))
        index = stack.enter_context(_package_index(engine, folder / "index"))
        yield HostedRunner(
            engine, Act(engine, hub, network, folder / "act"), hub, registry, index, folder
        )


@contextlib.contextmanager
def _own_engine(state: Path):
    script = REPOSITORY / ".ci/docker-engine.sh"
    variables = {"DOCKER_HOST": f"unix://{state}/docker.sock", "AGENTBENCH_TEST_ENGINE": str(state)}
    try:
        subprocess.run([script, "start", state], check=True, stdout=subprocess.DEVNULL)
        with mock.patch.dict(os.environ, variables):
            yield connect()
    finally:
        subprocess.run([script, "stop", state], check=True)
        # The engine leaves this mount behind once a container has used the host's network.
        subprocess.run(["umount", "--quiet", state / "exec/netns/default"])


@contextlib.contextmanager
def _package_index(engine, folder: Path):
    """A container that serves the engine's wheels. A folder's listing is a valid index page."""
    for wheel in (*engine.state.glob("wheels/*.whl"), *engine.state.glob("mounted/*.whl")):
        name = re.sub(r"[_.]+", "-", wheel.name.partition("-")[0]).lower()
        (folder / name).mkdir(parents=True, exist_ok=True)
        if not (folder / name / wheel.name).exists():
            (folder / name / wheel.name).hardlink_to(wheel)
    command = ["python", "-u", "-m", "http.server", "80", "--directory", "/index"]
    container = engine.client.containers.run(
        PYTHON, command, volumes=[f"{folder}:/index:ro"], detach=True
    )
    try:
        container.reload()
        yield container
    finally:
        container.remove(force=True)


class HostedRunner:
    def __init__(self, engine, act, hub, registry, index, folder: Path):
        self.act, self.hub = act, hub
        self._client, self._index, self._folder = engine.client, index, folder
        self._registry = self._client.containers.list(filters={"volume": "/registry"})[0]
        self._kept = {image["Id"] for image in self._client.api.images(all=True)}
        self._base = f"{registry}/python"
        self._push_base(engine)
        self._source = act.actions[ACTION]
        self._release = clone_of_action(folder)
        if (done := release(self._release, f"{registry}/agentbench")).returncode:
            raise RuntimeError(done.stderr[-2000:])
        image, base = (self._client.images.get(n) for n in (f"{registry}/agentbench:v0", PYTHON))
        self.image_size = f"{(image.attrs['Size'] - base.attrs['Size']) / _MB:.0f} MB"

    def _push_base(self, engine):
        """As one new layer, so that it shares none with the images that stay in the engine."""
        [network] = self._index.attrs["NetworkSettings"]["Networks"].values()
        host = network["IPAddress"]
        env = standin.ENVIRONMENT | {"PIP_TRUSTED_HOST": host}
        env |= dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), f"http://{host}/")
        container = self._client.containers.create("standin:python-3.12", ["true"])
        changes = [f"ENV {name}={value}" for name, value in env.items()]
        self._client.api.import_image_from_stream(container.export(), self._base, changes=changes)
        container.remove()
        self._client.images.push(self._base)
        self._client.api.tag(PYTHON, "standin", "with-wheels")
        self._client.api.tag(self._base, *PYTHON.split(":"))

    def time(self, job, workflow="agentbench.yml", *, released=True, code=0) -> JobTimes:
        self._empty()
        self.act.actions[ACTION] = self._release if released else self._source
        requests, served = len(self.hub.requests), self.hub.busy_seconds
        start = time.time()
        # Docker Hub cannot be reached, and every job here needs this image.
        self._client.images.pull(self._base).tag(*PYTHON.split(":"))
        base_pulled = time.time()
        run = self.act.run(job, workflow)
        end = time.time()
        if run.code != code:
            raise RuntimeError(f"the job exited {run.code}:\n{run.log[-6000:]}")
        phases = _phases(run.lines)
        phases["the Action's image"] += base_pulled - start
        api_calls = sum("/runner/" not in request.path for request in self.hub.requests[requests:])
        phases["act and the other steps"] = end - start - sum(phases.values())
        phases[f"within these, {api_calls} requests to GitHub"] = self.hub.busy_seconds - served
        cache = run.steps.restored.archive.stat().st_size if run.steps.restored else 0
        new = [i for i in self._client.api.images(all=True) if i["Id"] not in self._kept]
        pulled = sum(any(name[0] != "<" for name in i["RepoDigests"] or ()) for i in new)
        downloaded = cache + self._downloaded_since(start)
        times = JobTimes(end - start, phases, downloaded, len(new) - pulled)
        print(f"{job.event}: {times}", file=sys.stderr, flush=True)
        return times

    def _empty(self):
        while extra := {i["Id"] for i in self._client.api.images(all=True)} - self._kept:
            for image in extra:
                with contextlib.suppress(APIError):  # its children must go first
                    self._client.api.remove_image(image, force=True)

    def _downloaded_since(self, start: float) -> int:
        wheels = set(re.findall(r'"GET /(\S+\.whl) ', self._index.logs(since=start).decode()))
        blobs = re.findall(
            r'"GET /v2/\S+/blobs/\S+ \S+ 200 (\d+)', self._registry.logs(since=start).decode()
        )
        paths = (self._folder / "index" / unquote(wheel) for wheel in wheels)
        return sum(map(int, blobs)) + sum(path.stat().st_size for path in paths)


def _phases(lines) -> dict[str, float]:
    """From the times of act's log lines."""
    phases = {"the Action's image": 0.0, "starting it": 0.0, "the cache": 0.0}
    for (start, fields), (end, _) in itertools.pairwise(lines):
        if "actions/cache" in fields.get("step", ""):
            phases["the cache"] += end - start
        elif re.search(r"docker (build|pull) ", fields["msg"]):
            phases["the Action's image"] += end - start
        elif re.search(r"docker run .*agentbench-(action|post)", fields["msg"]):
            phases["starting it"] += end - start

    def time_of(text, after=0.0):
        return next((at for at, fields in lines if text in fields["msg"] and at > after), None)

    if began := time_of("::group::Running the cases"):
        ended = time_of("::endgroup::", began)
        ready = time_of("started ", began) or began
        phases |= {"agents' images": ready - began, "cases": ended - ready}
        phases["reports"] = time_of(" - Main ", ended) - ended
    return phases
