"""What is wrong with one run of a case, before it is compared with anything. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

from agentbench.gateway.contract import Traffic
from agentbench.registry.cases import Expect
from agentbench.registry.manifest import Budget
from agentbench.review.result import Usage
from agentbench.review.verdict import Verdict
from agentbench.runner.recorder import Take
from agentbench.runner.selection import Task


class Trouble(NamedTuple):
    verdict: Verdict
    problems: tuple[str, ...]


def trouble_with(task: Task, take: Take) -> Trouble | None:
    """The gateway's record comes first: an agent may catch a refusal and apologise."""
    traffic = take.traffic
    if found := traffic_trouble(traffic):
        return found
    if traffic.runaway:
        stopped = (
            f"It was stopped after {traffic.usage.model_calls:,} model calls, which is its cap. "
            "If that is no loop, raise max_model_calls under [budget]."
        )
        return Trouble(Verdict.FAILED, (stopped,))
    if take.error:
        return Trouble(Verdict.ERROR, (take.error,))
    problems = list(over_budget(take.usage, task.agent.budget(task.case), traffic.unpriced))
    if expect := task.case.expect:
        expect = expect.model_copy(update={"calls": ()}) if task.cut_short else expect
        problems += unmet(expect, [call.name for call in take.trace.calls()])
    return Trouble(Verdict.FAILED, tuple(problems)) if problems else None


def traffic_trouble(traffic: Traffic) -> Trouble | None:
    if traffic.stale:
        remedy = traffic.remedy or "Set a provider's key"
        return Trouble(Verdict.STALE, (f"No cassette holds this request. {remedy} to record it.",))
    return Trouble(Verdict.ERROR, (traffic.failure,)) if traffic.failure else None


def over_budget(usage: Usage, budget: Budget, unpriced: tuple[str, ...]) -> Iterator[str]:
    spent = {
        "max_tool_calls": (usage.tool_calls, "made {:,} tool calls"),
        "max_model_calls": (usage.model_calls, "made {:,} model calls"),
        "max_tokens": (usage.tokens, "used {:,} tokens"),
        "max_cost_usd": (usage.cost_usd, "cost {:.6g} USD"),
        "max_latency_ms": (usage.latency_ms, "took {:,.0f} ms"),
    }
    for key, (used, phrase) in spent.items():
        limit = getattr(budget, key)
        if limit is not None and used is None:
            yield (
                f"{key} cannot be checked, since {', '.join(unpriced) or 'a model'} has no known "
                "price. Give it one under [prices] in agent.toml."
            )
        elif limit is not None and used > limit:
            yield f"It {phrase.format(used)}, over its budget of {key} = {limit:.12g}."


def unmet(expect: Expect, called: list[str]) -> Iterator[str]:
    rest = iter(called)
    for index, name in enumerate(expect.calls):
        if name not in rest:
            after = f" after {expect.calls[index - 1]}" if index and name in called else ""
            made = ", ".join(called[:20]) + ", …" * (len(called) > 20)
            yield f"It was expected to call {name}{after}, but called {made or 'no tool'}."
            break
    for name in expect.never_calls:
        if name in called:
            yield f"It called {name}, which is in never_calls."
