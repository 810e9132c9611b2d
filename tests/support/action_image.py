"""Builds the Action's image, and starts it the way GitHub's runner does."""

import contextlib
import os
import socket
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support import forwarder
from tests.support.engine import PYTHON, REPOSITORY
from tests.support.fake_github import FakeGitHub

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())


def build_action(engine):
    dockerfile = ACTION["runs"]["image"]
    return engine.client.images.build(path=str(REPOSITORY), dockerfile=dockerfile, forcerm=True)[0]


@contextlib.contextmanager
def job_network(engine, folder: Path, sockets: Path):
    """A job's network, and a fake GitHub that its containers reach as http://github."""
    with contextlib.ExitStack() as stack:
        listener = socket.create_server(("127.0.0.1", 0))
        hub = stack.enter_context(FakeGitHub(folder, listener=listener, url="http://github"))
        network = engine.client.networks.create(f"github_network_{os.urandom(8).hex()}")
        stack.callback(network.remove)
        stack.enter_context(
            service(engine, network.name, sockets, "github", listener.getsockname())
        )
        yield hub, network.name


@contextlib.contextmanager
def service(engine, network, sockets: Path, name, address):
    """Lets the network's containers reach a server of this process as http://NAME.

    A container leads to it through a Unix socket, which works whether or not the engine shares
    this machine's network.
    """
    with contextlib.ExitStack() as stack:
        stack.enter_context(forwarder.Forwarder(forwarder.unix_listener(sockets / name), address))
        engine.pull(PYTHON)
        container = engine.client.containers.create(
            PYTHON,
            ["python", "-c", Path(forwarder.__file__).read_text(), "80", f"/sockets/{name}"],
            volumes=[f"{sockets}:/sockets"],
        )
        stack.callback(container.remove, force=True)
        engine.client.networks.get(network).connect(container, aliases=[name])
        container.start()
        with contextlib.closing(container.logs(stream=True, follow=True)) as lines:
            assert next(lines) == b"listening\n"
        yield


@dataclass
class Step:
    code: int
    log: str


@dataclass
class Runner:
    engine: object
    image: str
    network: str

    @contextlib.contextmanager
    def started(self, job, *, post=False, docker_socket=True, **inputs):
        """The step's container, running."""
        defaults = {name: about.get("default", "") for name, about in ACTION["inputs"].items()}
        del defaults["github-token"]  # an expression, which the job evaluates
        environment = job.environment(defaults | inputs, in_container=True)
        volumes = [f"{folder}:{place}" for folder, place in job.mounts.items()]
        if docker_socket:
            volumes.append(f"{self.engine.socket}:/var/run/docker.sock")
        container = self.engine.client.containers.run(
            self.image,
            entrypoint=[ACTION["runs"]["post-entrypoint"]] if post else None,
            working_dir="/github/workspace",
            environment=environment | {"RUNNER_NAME": self.network} | job.saved_state,
            network=self.network,
            volumes=volumes,
            detach=True,
        )
        try:
            yield container
        finally:
            container.remove(force=True)

    def step(self, job, **options):
        with self.started(job, **options) as container:
            return finished(container)


def finished(container):
    return Step(container.wait()["StatusCode"], container.logs().decode())
