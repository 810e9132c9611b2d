"""The docker runtime on Podman's Docker-compatible service. `.ci/podman.sh` installs it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import docker
import pytest

from tests.support.containers import OBEDIENT
from tests.support.engine import PYTHON
from tests.support.needs import unavailable
from tests.support.slots import command, eventually

pytestmark = [pytest.mark.docker, pytest.mark.real]

SETTINGS = """
[containers]
init_path = "{init}"
default_ulimits = ["nofile=4096:4096", "nproc=8192:8192"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "{state}/tmp"
conmon_path = ["{prefix}/bin/conmon"]
helper_binaries_dir = ["{prefix}/libexec/podman", "{prefix}/lib/podman", "{prefix}/bin"]
runtime = "{prefix}/bin/runc"
[network]
firewall_driver = "none"
network_config_dir = "{state}/networks"
"""
ASK_THE_GATEWAY = """
import urllib.error, urllib.request
try:
    urllib.request.urlopen(urllib.parse.urljoin(os.environ["OPENAI_BASE_URL"], "/nobody"))
except urllib.error.HTTPError:
    answer = ["it answered", os.getuid(), os.path.exists("mark"), six.__version__]
open("mark", "w").close()
"""


@pytest.fixture(scope="module")
def podman(engine):
    """A client of a service that has only loopback, with the default base image."""
    if not (prefix := os.environ.get("AGENTBENCH_TEST_PODMAN")):
        unavailable("AGENTBENCH_TEST_PODMAN is not set; .ci/podman.sh installs Podman")
    state = Path(tempfile.mkdtemp())
    settings = SETTINGS.format(init=shutil.which("tini-static"), state=state, prefix=prefix)
    (state / "containers.conf").write_text(settings)
    address = f"unix://{state}/socket"
    argv = ["unshare", "--net", "--mount", f"{prefix}/bin/podman", "--root", state / "data"]
    argv += ["--runroot", state / "run", "system", "service", "--time", "0", address]
    shutil.copytree(f"{prefix}/etc/containers", state / ".config/containers")
    env = os.environ | {"HOME": str(state), "CONTAINERS_CONF": str(state / "containers.conf")}
    with subprocess.Popen(argv, env=env) as service:
        try:
            eventually(lambda: service.poll() is not None or (state / "socket").exists())
            client = docker.APIClient(address, timeout=300)
            client.address = address
            engine.pull(PYTHON)
            list(client.load_image(engine.client.api.get_image(engine.without_extra_wheels())))
            client.tag(client.images()[0]["Id"], *f"docker.io/library/{PYTHON}".split(":"))
            yield client
            client.close()
        finally:
            service.terminate()
    shutil.rmtree(state, ignore_errors=True)


@pytest.mark.parametrize(
    "manifest", [None, command("python", "agent.py")], ids=["python", "command"]
)
def test_an_agent_is_blessed_and_checked_in_podman(podman, project, manifest):
    cases = {"first": [ASK_THE_GATEWAY], "second": [ASK_THE_GATEWAY]}
    project.agent("bot", f"import six\n{OBEDIENT}", cases=cases, manifest=manifest)
    project.write("requirements.txt", "six==1.16.0")
    project.env["DOCKER_HOST"] = podman.address

    project.accept("--runtime", "docker", "--jobs", "1")

    for case in cases:
        baseline = (project.root / f"agents/bot/baselines/{case}.json").read_text()
        assert r"[\"it answered\", 65534, false, \"1.16.0\"]" in baseline
    assert set(project.run("--runtime", "docker").verdicts.values()) == {"passed"}
    assert "Podman" in str(podman.version()["Components"])
    assert podman.containers(all=True) == []
