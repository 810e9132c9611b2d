"""Decides from the report of all an agent's cases whether the agent is ready."""

from typing import NamedTuple

from agentbench.registry.agent import Agent
from agentbench.review.report import Report
from agentbench.review.verdict import Verdict
from agentbench.runner.findings import error_of, unstubbed_calls
from agentbench.runner.run import NO_MODEL_SEEN
from agentbench.runner.tracing import MODEL_SIDE_ONLY
from agentbench.trace.model import parse_trace

_MOST_ERRORS = 10


class Certificate(NamedTuple):
    refusal: str | None  # why the agent is not ready, as a clause
    notes: tuple[str, ...] = ()


def certificate_of(agent: Agent, report: Report) -> Certificate:
    cases = [c for c in report.result.cases if c.verdict not in (Verdict.SKIPPED, Verdict.REMOVED)]
    if not cases:
        return Certificate("No case was run")
    if any(case.verdict in (Verdict.ERROR, Verdict.STALE) for case in cases):
        return Certificate("Not every case completed")
    stubs = {case.id: case.stubs for case in agent.cases}
    traces = {c.case: parse_trace(report.read(c.recording), c.name) for c in cases if c.recording}
    calls = [call for id_, trace in traces.items() for call in unstubbed_calls(trace, stubs[id_])]
    errors = [f"  {call.name}: {error}" for call in calls if (error := error_of(call))]
    listed = tuple(dict.fromkeys(errors))[:_MOST_ERRORS]
    if errors and len(errors) == len(calls):
        remedy = "Fix the tools or their settings, or add a case in which a call succeeds."
        return Certificate("Every tool call failed", (*listed, remedy))
    notes = [f"{len(errors)} of {len(calls)} tool calls failed:", *listed] if errors else []
    if not any(case.usage and case.usage.model_calls for case in cases):
        notes.append(NO_MODEL_SEEN)
    if any(MODEL_SIDE_ONLY in case.notes for case in cases):
        notes.append(MODEL_SIDE_ONLY)
    return Certificate(None, tuple(notes))
