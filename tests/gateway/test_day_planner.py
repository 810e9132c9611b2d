"""The example with named hosts, an MCP server and tomorrow's date."""

import json
import shutil

import pytest

from tests.gateway.day_planner import EXAMPLE, add_example, install, record
from tests.support.namespace import loopback_only

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(900)]

PASSED = {"day-planner/lisbon": "passed"}


@pytest.fixture
def folder(project):
    install(project, EXAMPLE)
    return add_example(project)


@loopback_only
def test_it_passes_as_committed_with_no_keys_and_no_server(project, folder):
    (folder / "weather_server.py").unlink()
    ran = project.run("day-planner")
    assert ran.verdicts == PASSED, ran.out


@pytest.mark.docker
def test_it_is_recorded_once_and_is_then_green_in_a_container(project, folder, engine):
    for name in ("baselines", "cassettes"):
        shutil.rmtree(folder / name)
    assert loopback_only(record)(project).verdicts == {"day-planner/lisbon": "new"}
    steps = json.loads((folder / "baselines/lisbon.json").read_text())["steps"]
    calls = [call["name"] for step in steps for call in step.get("toolCalls", ())]
    assert calls == ["get_forecast", "search"]

    engine.add_wheels("-r", folder / "requirements.txt")
    ran = project.run("day-planner", "--runtime", "docker")
    assert ran.verdicts == PASSED, ran.out
