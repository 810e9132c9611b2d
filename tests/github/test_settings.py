import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from agentbench.errors import AgentbenchError
from agentbench.github.client import payloads
from agentbench.github.settings import Inputs, parse_settings
from tests.support.fake_github_jobs import pushed

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
RUNNER = {
    "GITHUB_API_URL": "https://api.example.com",
    "GITHUB_SERVER_URL": "https://example.com",
    "GITHUB_EVENT_NAME": "push",
    "GITHUB_EVENT_PATH": "event.json",
    "GITHUB_REPOSITORY": "acme/agents",
    "GITHUB_REPOSITORY_ID": "1",
    "GITHUB_RUN_ID": "2",
    "GITHUB_SHA": "a" * 40,
    "GITHUB_WORKSPACE": ".",
    "INPUT_GITHUB-TOKEN": "the-token",
}


def inputs(given):
    return parse_settings(RUNNER | {f"INPUT_{k.upper()}": v for k, v in given.items()}).inputs


def test_action_yml_declares_the_inputs_and_defaults_that_are_parsed():
    declared = {name: given.get("default", "") for name, given in ACTION["inputs"].items()}
    assert set(declared) == {name.replace("_", "-") for name in Inputs.model_fields}
    assert inputs(declared | {"github-token": "the-token"}) == inputs({})


def test_inputs_are_typed():
    parsed = inputs(
        {"agents": "a, b/c\nd", "shard": "2/4", "max-cost": "0.5", "fail-on-drift": "False"}
    )
    assert (parsed.agents, parsed.shard.index, parsed.shard.count) == (("a", "b/c", "d"), 2, 4)
    assert (parsed.max_cost, parsed.fail_on_drift) == (0.5, False)
    assert "the-token" not in repr(parsed)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"github-token": ""}, "github-token is missing"),
        ({"mode": "replya"}, "mode must be 'auto', 'replay', 'record' or 'live'"),
        ({"shard": "5/4"}, "shard must be I/N"),
        ({"name": "a --> b"}, "name must be at most 100"),
        ({"registry": "../registry.toml"}, "registry must be a path from the repository's root"),
        ({"max-cost": "nan"}, "max-cost must be a finite number"),
        ({"repeat": "0"}, "repeat must be greater"),
        ({"fail-on-drift": "perhaps"}, "fail-on-drift must be a valid boolean"),
        ({"bench": "b", "agents": "a"}, "both bench and agents"),
        ({"reports": "r", "shard": "1/2"}, "both reports and shard"),
    ],
)
def test_a_bad_input_is_named(given, message):
    with pytest.raises(AgentbenchError, match=message):
        inputs(given)


def test_the_entrypoint_ignores_modules_in_the_checkout(hub):
    hub.repository.commit("shadow", dict.fromkeys(["github.py", "json.py"], "raise SystemExit(9)"))
    pull = hub.open_pull("shadow")
    job = pushed(hub, pull)
    command = [sys.executable, "-I", ROOT / "entrypoint.py"]
    env = job.environment({"runtime": "process"})
    assert subprocess.run(command, cwd=job.workspace, env=env).returncode == 0
    assert hub.state(pull) == "success"
    assert set(job.outputs) <= set(ACTION["outputs"])


@pytest.mark.corpus
def test_githubs_own_example_events_are_understood(shared):
    models = {
        "pull_request": payloads.PullRequestEvent,
        "issue_comment": payloads.IssueCommentEvent,
        "workflow_run": payloads.WorkflowRunEvent,
        "merge_group": payloads.BranchEvent,
        "push": payloads.BranchEvent,
    }
    events = {
        path.stem: models[path.name.partition(".")[0]](**json.loads(path.read_bytes()))
        for path in (shared / "github/webhooks").glob("*.json")
    }
    assert not events["pull_request.opened"].pull_request.from_fork
    assert events["issue_comment.created.issue"].issue.pull_request is None
    assert events["issue_comment.created.pr.derived"].issue.pull_request is not None


@pytest.mark.corpus
def test_the_fake_github_holds_requests_to_githubs_description(shared):
    from openapi_core.exceptions import OpenAPIError

    from tests.support.fake_github_server import validate

    path = f"/repos/acme/agents/statuses/{'a' * 40}"
    validate("POST", path, (), b'{"state": "success"}')
    with pytest.raises(OpenAPIError):
        validate("POST", path, (), b'{"state": "green"}')
