import pytest

from tests.support.rules import loosened, problems, run_of


@pytest.mark.parametrize(
    ("budget", "usage", "problem"),
    [
        ("max_tool_calls = 0", {"tool_calls": 2}, "made 2 tool calls"),
        ("max_model_calls = 1", {"model_calls": 2}, "made 2 model calls"),
        ("max_tokens = 1000", {"input_tokens": 1000, "output_tokens": 1}, "used 1,001 tokens"),
        ("max_cost_usd = 0.00016", {"cost_usd": 0.00016002}, "cost 0.00016002 USD"),
        ("max_cost_usd = 0.00001", {"cost_usd": 0.000027}, "cost 0.000027 USD"),
        ("max_latency_ms = 1200", {"latency_ms": 1200.4}, "took 1,200.4 ms"),
    ],
)
def test_a_figure_over_its_budget_reads_as_over(budget, usage, problem):
    found = problems(f"budget.{budget}", run_of(usage=usage))
    assert found == [f"It {problem}, over its budget of {budget}."]


def test_a_figure_at_its_budget_passes():
    assert problems("budget.max_tokens = 5", run_of(usage={"input_tokens": 5})) == []


@pytest.mark.parametrize(
    ("budget", "facts", "reason"),
    [
        ("max_cost_usd", {"unpriced": ("llama",)}, "llama has no known price"),
        ("max_tokens", {"uncounted": 2}, "the provider gave no token counts for 2"),
    ],
)
def test_a_figure_that_is_not_known_fails(budget, facts, reason):
    [problem] = problems(f"budget.{budget} = 9", run_of(**facts))
    assert problem.startswith(f"{budget} cannot be checked, since {reason}")


@pytest.mark.parametrize("loose", ["budget.max_tokens = 6", ""])
def test_a_raised_or_dropped_budget_is_listed(loose):
    tight = "budget.max_tokens = 5"
    assert (loosened(tight, loose), loosened(loose, tight)) == (["budget.max_tokens"], [])
