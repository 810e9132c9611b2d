"""The examples in agents/, as they are committed."""

import shutil

import pytest

from tests.support.examples import script
from tests.support.frameworks import EXAMPLES, ROOT, require
from tests.support.provider import Provider

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(900)]


@pytest.fixture
def examples(project):
    shutil.copytree(ROOT / "agents", project.root / "agents")
    shutil.copy(ROOT / "registry.toml", project.root)
    return project


@pytest.mark.parametrize("framework", EXAMPLES)
def test_an_example_passes_with_no_key(examples, framework):
    require(framework)
    before = examples.snapshot()
    ran = examples.run(EXAMPLES[framework])
    assert set(ran.verdicts.values()) == {"passed"}, ran.out
    assert examples.snapshot() == before


@pytest.mark.docker
@pytest.mark.parametrize("framework", ["langgraph", "mastra"])
def test_an_example_records_and_replays_in_a_generated_image(examples, engine, framework):
    require(framework)
    name = EXAMPLES[framework]
    folder = examples.root / "agents" / name
    if framework == "mastra":
        engine.add_npm_packages(folder)
    else:
        engine.add_wheels("-r", folder / "requirements.txt")
    shutil.rmtree(folder / "cassettes")
    with Provider(script) as provider:
        recorded = examples.accept(name, "--runtime", "docker", env=provider.env)
    assert set(recorded.verdicts.values()) == {"rerecorded"}, recorded.out
    assert set(examples.run(name, "--runtime", "docker").verdicts.values()) == {"passed"}
