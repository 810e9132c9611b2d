"""Applies a case's expectations and budgets to one run. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from agentbench.checks import max_model_calls
from agentbench.checks.check import CheckedRun, cannot_check
from agentbench.checks.table import Violation, notes, rules_for, violations
from agentbench.gateway.contract import Traffic
from agentbench.review.result import Usage
from agentbench.runner.agent_errors import calls_its_provider_directly
from agentbench.runner.case_run import CaseRun
from agentbench.runner.execution.job import Outcome
from agentbench.runner.selection import Task
from agentbench.runner.tracing import reports_calls
from agentbench.trace.model import AssistantStep, ToolCall, Trace
from agentbench.trace.redaction import Redactor


def checked(
    task: Task, run: CaseRun, outcome: Outcome, unredacted: Trace, redactor: Redactor
) -> CaseRun:
    """`run` with its violations and notes."""
    rules, traffic = rules_for(task.agent.manifest, task.case), run.traffic
    if not (rules or traffic.runaway):
        return run
    subject = CheckedRun(
        trace=run.trace,
        usage=run.usage,
        offered_tools=traffic.offered_tools,
        unpriced=traffic.unpriced,
        uncounted=0 if run.usage.tokens else run.usage.model_calls,
        unseen_model=unseen_model(task, traffic),
        reports_calls=all(reports_calls(task.agent, reply) for reply in outcome.replies),
        capped=traffic.runaway,
        partial=task.cut_short or traffic.runaway,
    )
    found = violations(rules, subject)
    if traffic.runaway and not any(v.check is max_model_calls.CHECK for v in found):
        found.insert(0, Violation(max_model_calls.CHECK, max_model_calls.stopped(subject)))
    if unredacted is not run.trace:
        # Redaction must not hide what is forbidden. The text is not quoted, since a cut could
        # leave part of a credential that would no longer be recognised.
        hidden = {v.check: None for v in violations(rules, replace(subject, trace=unredacted))}
        found += (
            Violation(check, f"It broke {check.name}, in text that the report shows as redacted.")
            for check in hidden
            if all(check is not violation.check for violation in found)
        )
    return replace(
        run,
        violations=tuple(Violation(check, redactor.text(problem)) for check, problem in found),
        notes=(*run.notes, *map(redactor.text, notes(rules, subject))),
    )


def forbidden_calls(task: Task, calls: Sequence[ToolCall]) -> list[str]:
    """What is wrong with the calls of a sampled answer that the agent was never given."""
    rules = [r for r in rules_for(task.agent.manifest, task.case) if r.check.tests_samples]
    trace = Trace(name=task.case.id, steps=(AssistantStep(tool_calls=tuple(calls)),))
    return [found.problem for found in violations(rules, CheckedRun(trace, Usage(), partial=True))]


def unseen_model(task: Task, traffic: Traffic) -> str | None:
    """Why the agent may have called a model although the gateway read no model call."""
    if traffic.usage.model_calls:
        return None
    if posts := traffic.unread_posts:
        return (
            f"the gateway read no model call, and {posts[0]} may be one in a protocol that it "
            "does not know. Use a supported model API, or remove the rule."
        )
    if calls_its_provider_directly(task):
        return "the agent calls its provider directly, out of the gateway's sight. Remove the rule."
    return None


def unchecked_spending(task: Task, traffic: Traffic) -> str | None:
    """Why --max-cost cannot be applied to a run."""
    may_have_paid = traffic.source == "live" or calls_its_provider_directly(task)
    reason = unseen_model(task, traffic) if may_have_paid else None
    return reason and cannot_check("--max-cost", reason.replace("the rule", "the option"))
