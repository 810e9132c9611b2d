import pytest

from agentbench.report.figures import case_figures, total_figures
from agentbench.review.result import CaseResult


def case(before, now, verdict="drifted", budget=None, **fields):
    usage = {"baseline_usage": before, "usage": now, "configuration": {"budget": budget or {}}}
    return CaseResult(agent="shop", case="a", verdict=verdict, **usage, **fields)


@pytest.mark.parametrize(("now", "growth"), [(77_579, None), (80_000, None), (99_000, "+28%")])
def test_only_a_real_change_in_tokens_is_marked(now, growth):
    changed = case({"input_tokens": 77_583}, {"input_tokens": now})
    assert case_figures(changed)[0].growth == total_figures([changed])[0].growth == growth


@pytest.mark.parametrize(
    ("before", "now", "fields"),
    [
        (9000, 500, {"verdict": "passed"}),
        (9000, 500, {"traffic": "replayed"}),
        (200, 12, {}),
    ],
)
def test_latency_that_says_nothing_of_the_agent_is_no_change(before, now, fields):
    [latency] = case_figures(case({"latency_ms": before}, {"latency_ms": now}, **fields))
    assert latency.growth is None


def test_a_budget_that_the_report_does_not_know_is_shown_too():
    [figure] = case_figures(case(None, {}, "failed", {"max_turns": 2}, over_budget=("max_turns",)))
    assert (figure.label, figure.budget, figure.over) == ("max_turns", "budget 2", True)


def test_a_case_stopped_by_its_cap_is_over_and_claims_no_saving():
    usage = {"model_calls": 4, "tool_calls": 4}, {"model_calls": 3, "tool_calls": 2}
    stopped = case(*usage, "failed", {"max_model_calls": 3}, over_budget=("max_model_calls",))
    tools, calls = case_figures(stopped)
    assert (calls.over, calls.growth, tools.growth) == (True, None, None)
    assert "over the budget of 3" in calls.budget
    assert not any(figure.growth for figure in total_figures([stopped]))


@pytest.mark.parametrize(
    ("now", "budget", "amount", "allowed"),
    [
        ({"cost_usd": 0.000163}, {"max_cost_usd": 0.00016}, "$0.000163", "$0.00016"),
        ({"cost_usd": 2.001}, {"max_cost_usd": 2}, "$2.001", "$2"),
        ({"latency_ms": 2010}, {"max_latency_ms": 2000}, "2,010 ms", "2,000 ms"),
    ],
)
def test_a_figure_just_over_its_budget_differs_from_it(now, budget, amount, allowed):
    [figure] = case_figures(case(None, now, "failed", budget))
    assert (figure.amount, figure.budget) == (amount, f"over the budget of {allowed}")
