import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from agentbench.files import read_json
from agentbench.review.result import parse_result
from schemas.generate import MODELS, path_of, schema_of
from tests.support.toolbox import ferry

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    "registry": "registry.toml",
    "agent": "agents/*/agent.toml",
    "cases": "agents/*/cases.toml",
    "trace": "agents/*/baselines/*.json",
    "cassette": "agents/*/cassettes/**/*.json",
}
MANIFEST = {"agent_id": "clerk", "adapter": {"binding": "agent.py:respond"}}


def faults(name, data):
    return [e.message for e in Draft202012Validator(read_json(path_of(name))).iter_errors(data)]


def read(path):
    return (tomllib if path.suffix == ".toml" else json).loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", MODELS)
def test_the_committed_schema_is_current(name):
    Draft202012Validator.check_schema(schema_of(name))
    assert read_json(path_of(name)) == schema_of(name), "run `python -m schemas.generate`"


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_agents_files_are_accepted(name):
    found = {path: faults(name, read(path)) for path in ROOT.glob(EXAMPLES[name])}
    assert found
    assert not {path: problems for path, problems in found.items() if problems}


def test_a_new_bench_and_the_result_of_checking_it_are_accepted(project):
    project.cli("init", "harbour")
    project.write("harbour/baselines/ferry.json", ferry())
    project.write("harbour/recordings/ferry.json", ferry(route="eday"))
    result = project.cli("check", "harbour", "--json")
    assert parse_result(result.out.encode(), "result").cases[0].differences
    assert faults("bench", json.loads(project.read("harbour/bench.json"))) == []
    assert faults("result", result.json) == []


@pytest.mark.corpus
def test_agent_behavior_benchs_own_files_are_accepted(shared):
    folder = shared / "corpus/registry"
    assert faults("registry", read(folder / "registry.toml")) == []
    assert [faults("agent", read(p)) for p in folder.glob("agents/*/agent.toml")] == [[], [], []]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("trace", ferry(name="")),
        ("trace", ferry(steps=[{"content": "no kind", "toolCalls": []}])),
        ("agent", MANIFEST | {"runtime": {"timeout": 5}}),
        ("agent", MANIFEST | {"compare": {"policy": "loose"}}),
        ("cases", {"cases": [{"id": "two words", "inputs": ["Hello"]}]}),
        ("bench", {"name": "harbour", "tolerances": {"extraFrames": -1}}),
        ("registry", {"agents": []}),
    ],
)
def test_what_the_loader_refuses_the_schema_refuses(name, data):
    with pytest.raises(ValueError, match="validation error"):
        MODELS[name].model_validate(data)
    assert faults(name, data)
