import json

import pytest

from agentbench import check_trace
from tests.support.provider import Provider

ASKS = "Asks before it refunds"


def judge(request):
    assert f"- {ASKS}" in request.system
    answer = "pass" if "Shall I" in request.user else "issue"
    return json.dumps({"answer": answer, "reason": "It did not ask.", "step": 2})


def test_criteria_turn_the_judge_on_for_their_case_and_then_replay(project):
    expect = {"expect": {"criteria": [ASKS]}}
    cases = {"asks": {"inputs": ["Shall I?"], **expect}, "rash": {"inputs": ["Done"], **expect}}
    project.agent("shop", "def respond(m): return m\n", cases=cases | {"plain": ["Hello"]})
    assert project.run().verdicts["shop/asks"] == "stale"
    with Provider(judge) as provider:
        ran = project.accept(env=provider.env)
    assert len(provider.requests) == 2
    assert ran.verdicts == {"shop/asks": "new", "shop/rash": "failed", "shop/plain": "new"}
    assert ran.cases["shop/rash"]["problems"] == [
        "The judge found an issue at step 2: It did not ask.",
        f"The criteria: {ASKS}.",
    ]
    assert project.run("shop/asks").verdicts == {"shop/asks": "passed"}
    project.edit("agents/shop/cases.toml", "before it", "after it")
    assert project.run("shop/asks").verdicts == {"shop/asks": "stale"}


@pytest.mark.parametrize(("reply", "count"), [("Shall I?", 0), ("Done", 2)])
def test_the_api_asks_the_judge_and_fails_without_one(monkeypatch, reply, count):
    trace = [{"role": "user", "content": "Refund"}, {"role": "assistant", "content": reply}]
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    [problem] = check_trace(trace, {"criteria": [ASKS]})
    assert problem.startswith("expect.criteria cannot be checked")
    with Provider(judge) as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        assert len(check_trace(trace, {"criteria": [ASKS]})) == count
