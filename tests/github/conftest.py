import pytest

from tests.support.action import AGENT, CASES, DRIFTED_AGENT, SHOP, committed_files, perform
from tests.support.fake_github import FakeGitHub
from tests.support.fake_github_jobs import WORKFLOW, pushed
from tests.support.project import Project


@pytest.fixture(scope="session")
def shop_files(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop") / "project")
    project.agent("shop", AGENT, cases=CASES)
    return committed_files(project) | {WORKFLOW: b"name: agentbench\n"}


@pytest.fixture
def empty_hub(tmp_path):
    with FakeGitHub(tmp_path / "github") as hub:
        yield hub


@pytest.fixture
def hub(empty_hub, shop_files):
    """A repository whose main branch holds the shop agent, green."""
    empty_hub.repository.commit("main", shop_files)
    return empty_hub


@pytest.fixture
def pull(hub):
    """A pull request that makes two of the three cases drift."""
    hub.repository.commit("feature", {f"{SHOP}/agent.py": DRIFTED_AGENT})
    return hub.open_pull("feature")


@pytest.fixture
def checked(hub, pull):
    """That pull request's finished check."""
    done = perform(pushed(hub, pull))
    assert done.code == 1, done.log
    return done
