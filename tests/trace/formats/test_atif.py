import pytest

from tests.support.dialects import ATIF
from tests.support.toolbox import imported, refusal


def acting(*names, results=(), **more):
    calls = [{"tool_call_id": name, "function_name": name, "arguments": {}} for name in names]
    observation = {"results": list(results)}
    return {
        "source": "agent",
        "message": "",
        "tool_calls": calls,
        "observation": observation,
    } | more


def results(*steps):
    (step,) = imported(ATIF | {"steps": list(steps)})
    return [call.get("result") for call in step["toolCalls"]], step.get("observations")


def test_results_that_name_no_call_go_to_the_calls_in_order():
    assert results(acting("a", "b", results=[{"content": "1"}, {"content": "2"}]))[0] == ["1", "2"]


def test_one_observation_of_several_calls_goes_to_the_last():
    assert results(acting("a", "b", results=[{"content": "screen"}]))[0] == [None, "screen"]


def test_an_observation_without_a_call_is_kept_on_its_step():
    assert results(acting(results=[{"content": "bad reply"}])) == ([], ["bad reply"])


def test_steps_copied_from_an_earlier_part_are_not_counted_again():
    assert results(acting("a", "b", is_copied_context=True), acting("c")) == ([None], None)


def test_an_embedded_sub_agents_calls_follow_the_call_that_ran_it():
    inner = {"trajectory_id": "s", "steps": [{"source": "user", "message": "Go"}, acting("inner")]}
    handed = {"source_call_id": "hand_over", "subagent_trajectory_ref": [{"trajectory_id": "s"}]}
    steps = [acting("hand_over", results=[handed]), acting("last")]
    found = imported(ATIF | {"steps": steps, "subagent_trajectories": [inner]})
    assert [step["toolCalls"][0]["name"] for step in found] == ["hand_over", "inner", "last"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schema_version": "ATIF-v2.0"}, "schema_version must be ATIF-v1.x"),
        ({"continued_trajectory_ref": "next.json"}, 'the run goes on in "next.json"'),
        ({"steps": [{"source": "tool"}]}, "steps[0].source must be"),
        ({"steps": [acting(results=[{"source_call_id": "z"}])]}, "steps[0].observation.results[0]"),
    ],
)
def test_a_trajectory_that_cannot_be_read_whole_is_refused(change, message):
    assert message in refusal(ATIF | change)
