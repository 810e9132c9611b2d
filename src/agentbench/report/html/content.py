"""What the page's script is given: a Result in the words of the terminal and the comment."""

from collections.abc import Sequence
from typing import Any

from agentbench.cassette.miss import Cause
from agentbench.compare.difference import Difference, Kind, Side
from agentbench.report import summary
from agentbench.report.advice import advice
from agentbench.report.text import one_line
from agentbench.review.report import Report
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict
from agentbench.trace.model import Trace

Data = dict[str, Any]

_MOST_MISSING = 20
_ACTION_KINDS = {kind for kind in Kind if kind.changes_actions}
# The script has no use for the first two, and `case_data` words the others.
_NOT_DUMPED = {"inputs", "preview", "differences", "reworded", "unstable", "miss"}


def report_index(report: Report, cases: Sequence[CaseResult], bless_from: str | None) -> Data:
    """All that the list and the overview show. `cases` are in the page's order."""
    result = report.result
    positions = {case.name: position for position, case in enumerate(cases)}
    waiting = [case.name for case in cases if not case.verdict.passes]
    headline = summary.headline(result)
    return {
        "headline": headline[0].upper() + headline[1:],
        "ok": result.ok,
        "tally": summary.tally(result),
        "facts": [*_origin(result), *summary.run_facts(result), f"review id {report.review_id}"],
        "problems": [*result.problems, *_missing(result)],
        "warnings": [*result.warnings, *advice(result)],
        "reviewId": report.review_id,
        "blessFrom": bless_from,
        "downloaded": result.origin is not None,
        "pullRequest": result.origin and result.origin.pull_request,
        # An overview of one case would be a detour.
        "start": waiting[0] if len(waiting) == 1 and result.complete else None,
        "cases": [_entry(case) for case in cases],
        "causes": [
            _cause(cause) | {"cases": [positions[case.name] for case in sharing]}
            for cause, sharing in summary.shared_causes(cases)
        ],
        "totals": summary.usage_totals(cases),
    }


def trace_index(trace: Trace) -> Data:
    return {"trace": True, "headline": trace.name, "cases": [{"name": trace.name}]}


def case_data(case: CaseResult) -> Data:
    """The case as in result.json, with a title for each difference and cause."""
    data = case.model_dump(exclude_defaults=True, exclude=_NOT_DUMPED)
    data["differences"] = [_difference(found) for found in case.differences]
    if case.reworded:
        data["reworded"] = [_difference(found) for found in case.reworded]
    if case.unstable:
        data["unstable"] = [_difference(found, whole=True) for found in case.unstable]
    if case.miss and case.verdict is not Verdict.NEW:
        causes = [_cause(cause) for cause in case.miss.causes]
        data["miss"] = {"request": case.miss.request, "causes": causes}
    return data


def _entry(case: CaseResult) -> Data:
    entry: Data = {"name": case.name, "verdict": case.verdict, "label": summary.label(case)}
    if case.verdict is not Verdict.PASSED:
        entry["blessable"] = case.blessable
        entry["summary"] = one_line(summary.finding(case), 200)
        entry["tools"] = list(dict.fromkeys(d.tool for d in case.differences if d.tool))
    return entry


def _difference(difference: Difference, *, whole: bool = False) -> Data:
    """Unless `whole`, a text, step or call is left out, since the page has it in the trace."""
    with_values = whole or difference.path is not None

    def place(side: Side) -> Data:
        at = {"turn": side.turn, "step": side.step, "call": side.call, "present": side.present}
        return at | {"value": side.value} if with_values else at

    return {
        "kind": difference.kind,
        "title": summary.describe(difference),
        "action": difference.kind in _ACTION_KINDS,
        "path": difference.path,
        "reason": difference.reason,
        "baseline": place(difference.baseline),
        "recording": place(difference.recording),
    }


def _cause(cause: Cause) -> Data:
    return cause.model_dump() | {"title": summary.describe_cause(cause)}


def _origin(result: Result) -> list[str]:
    facts = []
    if origin := result.origin:
        number = f"#{origin.pull_request}" if origin.pull_request else ""
        facts.append(f"{origin.repository}{number} at {origin.head_sha[:7]}")
    if result.shard:
        facts.append(f"shard {result.shard.index} of {result.shard.count}")
    if result.selection:
        facts.append(one_line(f"only {', '.join(result.selection)}", 200))
    if result.mode not in (None, "auto"):
        facts.append(f"mode {result.mode}")
    if result.model:
        facts.append(f"model tried: {result.model}")
    return facts


def _missing(result: Result) -> list[str]:
    judged = {case.name for case in result.cases}
    names = [name for name in result.expected if name not in judged]
    if len(names) > _MOST_MISSING:
        names[_MOST_MISSING:] = [f"and {len(names) - _MOST_MISSING:,} more"]
    return [f"These cases have no verdict: {', '.join(names)}."] if names else []
