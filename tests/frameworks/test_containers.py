"""One case of each framework in a container. test_examples.py has LangGraph's and Mastra's."""

import shutil

import pytest

from tests.frameworks import test_scenario
from tests.frameworks.test_conversations import CASES, LOOKUPS, add_desk, flat, script
from tests.support.frameworks import SOURCES, Recorded, add_agent
from tests.support.provider import Provider

pytestmark = [pytest.mark.frameworks, pytest.mark.docker, pytest.mark.timeout(900)]

CASE = {"orders": CASES["conversation"][:1]}
ONCE = {"confirm": False}


def outlines(project, responses):
    with Provider(responses) as provider:
        ran = project.run("--runtime", "docker", env=provider.env | provider.gemini_env)
    run = Recorded(project, ran)
    return {name.partition("/")[0]: flat(run.outline(name)) for name in ran.cases}


def stock(engine, *folders):
    for folder in folders:
        (folder / ".python-version").write_text("3.13")
    engine.add_framework_wheels(*(folder / "requirements.txt" for folder in folders))


def test_agents_that_share_a_requirements_file_run_in_containers(project, engine):
    kinds = ("pydantic-ai", "google-adk", "strands", "code-agent")
    for kind in kinds:
        folder = add_desk(project, kind, CASE, runtime=ONCE)
        (folder / "requirements.txt").replace(folder.parent / "requirements.txt")
    stock(engine, project.root / "agents")
    assert outlines(project, script) == {kind: [*LOOKUPS, "Done."] for kind in kinds}


def test_a_crew_and_an_agent_of_the_agents_sdk_run_in_containers(project, engine):
    kinds, folders = ("crewai", "openai-agents"), []
    for kind in kinds:
        source = (SOURCES / f"{kind.replace('-', '_')}_agent.py").read_text()
        folders.append(add_agent(project, kind, kind, source, cases=CASE, runtime=ONCE))
        shutil.copy(SOURCES / "shop.py", folders[-1])
    stock(engine, *folders)
    expected = {kind: [*LOOKUPS, "Done:\n3 results."] for kind in kinds}
    assert outlines(project, test_scenario.script) == expected


def test_an_agent_of_the_ai_sdk_runs_in_a_container(project, engine):
    engine.add_npm_packages(add_desk(project, "ai-sdk", CASE, runtime=ONCE))
    assert outlines(project, script) == {"ai-sdk": [*LOOKUPS, "Done."]}
