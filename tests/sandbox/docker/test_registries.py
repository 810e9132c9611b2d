import base64
import contextlib
import json
from pathlib import Path

import pytest
from docker.errors import APIError

from agentbench.errors import AgentbenchError
from tests.support import image_registry
from tests.support.containers import OBEDIENT, answer
from tests.support.engine import STEADY_PYTHON

pytestmark = pytest.mark.docker

AUTH = base64.b64encode(b"me:hush").decode()


@pytest.fixture(scope="module")
def registry(engine):
    """Its address."""
    engine.pull(STEADY_PYTHON)
    program = ["python", "-c", Path(image_registry.__file__).read_text()]
    server = engine.client.containers.run(STEADY_PYTHON, program, network_mode="host", detach=True)
    address = f"127.0.0.1:{int(next(server.logs(stream=True, stderr=False)))}"
    yield address
    server.remove(force=True)
    for image in engine.client.api.images():
        for tag in (tag for tag in image["RepoTags"] or () if tag.startswith(address)):
            with contextlib.suppress(APIError):
                engine.client.api.remove_image(tag)


@pytest.fixture
def greeting(project, agent_id):
    """Builds on an image, and gives the repository from which that came."""

    def build(image, **environ):
        project.agent(agent_id, OBEDIENT, manifest={"build": {"dockerfile": "Dockerfile"}})
        project.write(
            f"agents/{agent_id}/Dockerfile",
            f"FROM {image} AS base\nFROM {STEADY_PYTHON}\nCOPY --from={image} /greeting /",
        )
        read = "answer = open('/greeting').read()"
        return json.loads(answer(project, agent_id, read, environ=environ))

    return build


def test_an_image_of_docker_hub_comes_from_the_mirror(registry, greeting, agent_id):
    mirror = f"http://{registry}/hub/"
    assert greeting(f"{agent_id}:1", AGENTBENCH_REGISTRY_MIRROR=mirror) == f"hub/library/{agent_id}"


def test_a_private_image_needs_the_login_for_its_own_registry(registry, greeting):
    def given(host):
        return json.dumps({"auths": {host: {"username": "me", "password": "hush"}}})

    with pytest.raises(AgentbenchError, match=r"For a private image, .*DOCKER_AUTH_CONFIG"):
        greeting(f"{registry}/private:1", DOCKER_AUTH_CONFIG=given("docker.io"))
    assert greeting(f"{registry}/private:1", DOCKER_AUTH_CONFIG=given(registry)) == "private"


def test_a_missing_helper_matters_only_to_a_pull_that_needs_it(
    registry, greeting, project, monkeypatch
):
    def configure(**config):
        folder = str(project.write("../docker/config.json", config).parent)
        monkeypatch.setenv("DOCKER_CONFIG", folder)
        return {"DOCKER_CONFIG": folder}

    unrelated = configure(auths={registry: {"auth": AUTH}}, credHelpers={"other.test": "absent"})
    assert greeting(f"{registry}/private/a:1", **unrelated) == "private/a"
    for_all = configure(credsStore="absent")
    assert greeting(f"{registry}/public:1", **for_all) == "public"
    with pytest.raises(AgentbenchError, match=r"credential helper .* failed"):
        greeting(f"{registry}/private/b:1", **for_all)


def test_a_rate_limited_pull_says_so(registry, greeting):
    with pytest.raises(AgentbenchError, match=r"rate limit was reached\. Set AGENTBENCH_REGISTRY_"):
        greeting(f"{registry}/busy:1")


def test_unreadable_credentials_are_not_shown(registry, greeting):
    with pytest.raises(AgentbenchError, match="DOCKER_AUTH_CONFIG cannot be read") as raised:
        greeting(f"{registry}/private/c:1", DOCKER_AUTH_CONFIG="me:hush")
    assert "hush" not in str(raised.value)
