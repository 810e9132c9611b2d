"""Expectations on a bare trace, through the API and the pytest plugin."""

import pytest

from agentbench import AgentbenchError, check_trace

KEY = "sk-Abc123def456ghi789jkl0"
CALL = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"amount": 5}'}}
MESSAGES = [
    {"role": "user", "content": "Refund"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "ok"},
    {"role": "assistant", "content": f"Refunded with {KEY}"},
]


def test_the_api_takes_a_cases_expect_table():
    met = {"calls": [{"name": "refund", "arguments": {"amount": 5}}], "says": ["Refunded"]}
    assert check_trace(MESSAGES, met) == []
    called, said = check_trace(
        MESSAGES, {"never_calls": ["ref*"], "never_says": [{"regex": "sk-"}]}
    )
    assert called == "It called refund, and never_calls has ref*."
    assert ("expect.never_says" in said, KEY in said) == (True, False)


@pytest.mark.parametrize(
    ("expect", "message"), [({"call": ["a"]}, "Did you mean 'calls'"), ({}, "no expectation")]
)
def test_a_wrong_or_empty_table_is_refused(expect, message):
    with pytest.raises(AgentbenchError, match=message):
        check_trace(MESSAGES, expect)


def test_a_near_miss_is_a_warning():
    with pytest.warns(UserWarning, match="Did you mean 'refund'"):
        assert check_trace(MESSAGES, {"never_calls": ["refnud"]}) == []


def test_a_trace_that_breaks_an_expectation_fails_its_test_and_is_not_blessed(pytester):
    pytester.makepyfile(f"""
        MESSAGES = {MESSAGES!r}
        def test_met(expect_trace): expect_trace(MESSAGES, calls=["refund"])
        def test_unmet(expect_trace): expect_trace(MESSAGES, says=["Sorry"])
        def test_kept(assert_trace): assert_trace(MESSAGES, expect={{"calls": ["refund"]}})
        def test_broken(assert_trace): assert_trace(MESSAGES, expect={{"never_calls": ["refund"]}})
    """)
    ran = pytester.runpytest("--agentbench-bless")
    ran.assert_outcomes(passed=2, failed=2)
    ran.stdout.fnmatch_lines(['It was expected to say "Sorry"*'])
    assert [path.name for path in pytester.path.glob("baselines/*/*")] == ["test_kept.json"]
