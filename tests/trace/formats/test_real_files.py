import json

import pytest

from agentbench.errors import InvalidFileError
from agentbench.trace.load import load_trace
from agentbench.trace.model import parse_trace

pytestmark = pytest.mark.corpus


def test_each_sample_gives_the_labelled_calls_and_turns(shared):
    found, expected = {}, {}
    for labels in (shared / "corpus/formats").glob("*/expected.json"):
        for name, label in json.loads(labels.read_bytes()).items():
            if name.endswith(".json") and not name.endswith(".logs.json"):
                path = labels.parent / name
                trace = load_trace(path)
                turns = sum(step.kind == "user" for step in trace.steps)
                found[path] = [call.name for call in trace.calls()], turns
                expected[path] = label["tool_calls"], label["user_turns"]
    assert len(found) >= 15
    assert found == expected


def test_each_export_of_a_framework_gives_the_labelled_calls_with_their_results(shared):
    folder = shared / "corpus/imports"
    for name, expected in json.loads((folder / "expected.json").read_bytes()).items():
        trace = load_trace(folder / name)
        assert sorted(call.name for call in trace.calls()) == sorted(expected), name
        assert all(call.has_result for call in trace.calls()), name
        assert (trace.steps[0].kind, trace.steps[-1].kind) == ("user", "assistant"), name


def test_a_log_export_is_refused_with_the_remedy(shared):
    (path,) = (shared / "corpus/formats").glob("*/*.logs.json")
    with pytest.raises(InvalidFileError, match=r"log records\. Export the run's spans"):
        load_trace(path)


def test_every_result_of_every_trajectory_is_on_its_call(shared):
    paths = sorted((shared / "corpus/trajectories").glob("*.json"))
    assert len(paths) == 222
    for path in paths:
        # In these files results come in the order of the calls, which does not rely on the ids.
        messages = json.loads(path.read_bytes())
        results = [m["content"] for m in messages if m["role"] == "tool"]
        names = [c.get("function", c)["name"] for m in messages for c in m.get("tool_calls") or []]
        trace = load_trace(path)
        assert [(c.name, c.result) for c in trace.calls()] == [*zip(names, results, strict=True)]
        assert len(trace.steps) == sum(m["role"] in ("user", "assistant") for m in messages)
        assert parse_trace(trace.to_bytes(), "copy") == trace
