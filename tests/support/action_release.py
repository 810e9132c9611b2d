"""A real image registry on the engine's loopback, and a release of the Action to it."""

import contextlib
import os
import random
import shutil
import subprocess
from pathlib import Path

from tests.support.act import copy_action
from tests.support.engine import PYTHON, REPOSITORY
from tests.support.needs import unavailable

_CONFIG = """
version: 0.1
storage: {{filesystem: {{rootdirectory: /registry/data}}}}
http: {{addr: "{address}"}}
"""


@contextlib.contextmanager
def image_registry(engine, folder: Path):
    """Gives its address. It keeps each blob under folder/data."""
    program = os.environ.get("AGENTBENCH_TEST_REGISTRY") or unavailable(
        "AGENTBENCH_TEST_REGISTRY is not set; .ci/act.sh installs a registry"
    )
    address = f"127.0.0.1:{random.randrange(20_000, 30_000)}"
    folder.mkdir(parents=True)
    (folder / "config.yml").write_text(_CONFIG.format(address=address))
    engine.pull(PYTHON)
    container = engine.client.containers.run(
        PYTHON,
        ["/docker-registry", "serve", "/registry/config.yml"],
        volumes=[f"{program}:/docker-registry:ro", f"{folder}:/registry"],
        network_mode="host",
        detach=True,
    )
    try:
        with contextlib.closing(container.logs(stream=True, follow=True)) as lines:
            assert any(b"listening on" in line for line in lines)
        yield address
    finally:
        container.remove(force=True)
        for image in engine.client.api.images(f"{address}/*"):
            for name in [*(image["RepoTags"] or ()), *(image["RepoDigests"] or ())]:
                if name.startswith(address) and engine.client.api.images(name):
                    engine.client.api.remove_image(name, force=True, noprune=True)


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True).strip()


def clone_of_action(folder: Path):
    """This Action in folder/clone, whose origin is folder/origin.git."""
    clone = copy_action(folder / "clone")
    shutil.copy(REPOSITORY / "pyproject.toml", clone)
    git(folder, "init", "--quiet", "--bare", "--initial-branch=main", "origin.git")
    git(clone, "init", "--quiet", "--initial-branch=main")
    for key, value in {"user.name": "Test", "user.email": "test@example.com"}.items():
        git(clone, "config", key, value)
    git(clone, "remote", "add", "origin", str(folder / "origin.git"))
    git(clone, "add", "--all")
    git(clone, "commit", "--quiet", "--message", "Start")
    git(clone, "push", "--quiet", "origin", "main")
    return clone


def release(clone: Path, image):
    script = REPOSITORY / ".ci/release.sh"
    return subprocess.run([script, image], cwd=clone, capture_output=True, text=True)
