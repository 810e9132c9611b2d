"""A Result or a Comparison as text for a terminal or a log."""

import textwrap
from collections.abc import Iterator, Sequence

from click import style, unstyle

from agentbench.compare.difference import Comparison
from agentbench.registry.agent import Agent
from agentbench.report import summary
from agentbench.report.advice import advice
from agentbench.report.groups import group_changes
from agentbench.report.lines import (
    Line,
    call_text,
    cause_lines,
    diff_lines,
    outcome_text,
    without_noise,
)
from agentbench.report.text import one_line, plural, visible, wrapped
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict
from agentbench.trace.model import Trace

_SIGN_COLOURS = {"-": "red", "+": "green", "!": "yellow", "@": "cyan"}
_WIDTH = 400
_COLUMNS = 100
_MOST_ROWS = 100
_MOST_PASSING_ROWS = 20
_MOST_GROUPS = 30


def format_comparison(comparison: Comparison, *, colour: bool = False, most: int = 200) -> str:
    """The differences between two traces, by turn."""
    found = comparison.differences
    if found:
        kind = summary.ACTIONS if comparison.changes_actions else summary.WORDING
        out = [style(f"✗ {plural(len(found), 'difference')} found ({kind})", fg="red", bold=True)]
        out += _diff(diff_lines(without_noise(comparison), {}, most=most, width=_WIDTH), colour)
    else:
        exact = not (comparison.ignored or comparison.reworded)
        out = [style(f"✓ traces {'are structurally identical' if exact else 'match'}", fg="green")]
    if comparison.reworded:
        out.append(f"{plural(len(comparison.reworded), 'rewording')} passed:")
        out += _diff(diff_lines(comparison.reworded, {}, most=most, width=_WIDTH), colour)
    if comparison.ignored:
        out.append(f"{plural(comparison.ignored, 'volatile value')} ignored.")
    if comparison.bounded:
        out.append("The traces are too unlike to align exactly; steps are paired by position.")
    return _finished(out, colour)


def format_changes(cases: Sequence[CaseResult], *, colour: bool = False) -> str:
    """What blessing `cases` would accept."""
    return _finished([*_rows(cases), *_details(cases, colour)], colour)


def format_result(result: Result, *, colour: bool = False) -> str:
    cases = summary.ordered(result.cases)
    passing = sum(case.verdict.passes for case in cases)
    listed = [c for c in cases if not c.verdict.passes or passing <= _MOST_PASSING_ROWS]
    mark, tint = ("✓", "green") if result.ok else ("✗", "red")
    out = [*_rows(listed), *_details(cases, colour)]
    for problem in result.problems:
        out += ["", *_quoted(problem)]
    for paragraph in advice(result):
        out += ["", *textwrap.wrap(paragraph, _COLUMNS, break_on_hyphens=False)]
    out += ["", style(f"{mark} {summary.headline(result).capitalize()}", fg=tint, bold=True)]
    tally = summary.tally(result)
    facts = [*(tally if len(tally) > 1 or not result.ok else ()), *summary.run_facts(result)]
    totals = summary.usage_totals(cases).items() if len(cases) > 1 else ()
    facts += [f"{name.lower()} {figure}" for name, figure in totals if "→" in figure]
    if tools := sorted({tool for case in cases for tool in case.replayed_tools}):
        facts.append(f"tools replayed: {one_line(', '.join(tools), 200)}")
    if facts:
        out.append(f"  {' · '.join(facts)}")
    return _finished(out, colour).lstrip("\n")


def format_trace(trace: Trace) -> str:
    out = []
    for step in trace.steps:
        for row in step.content.splitlines():
            out.append(f"{step.kind:>9} │ {visible(row)}")
        for call in step.tool_calls if step.kind == "assistant" else ():
            out.append(f"{'call':>9} │ {call_text(call.to_dict(), _WIDTH)}")
            if call.has_result:
                out.append(f"{'':>9} │   {outcome_text(call.to_dict(), _WIDTH)}")
    return _finished(out, colour=False)


def format_agents(agents: Sequence[Agent]) -> str:
    rows = [("AGENT", "ADAPTER", "ENABLED", "STATUS", "CASES", "STEP", "PATH")]
    for agent in agents:
        entry, total = agent.entry, len(agent.cases)
        cases = f"{entry.case} of {total}" if entry.case < total else str(total)
        enabled, step = "yes" if entry.enabled else "no", str(entry.step or "all")
        status, path = one_line(entry.status, 40), one_line(entry.path, 200)
        rows.append((agent.id, agent.adapter, enabled, status, cases, step, path))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return _finished(["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows], False)


def _finished(lines: list[str], colour: bool) -> str:
    # A GitHub runner obeys "##[command]" anywhere in a line. No line starts with agents' text.
    text = "\n".join(lines).replace("##[", "## [")
    return text if colour else unstyle(text)


def _rows(cases: Sequence[CaseResult]) -> Iterator[str]:
    shown = cases[:_MOST_ROWS]
    width = min(48, max((len(case.name) for case in shown), default=0))
    for case in shown:
        verdict = case.verdict
        mark, tint = ("✓", "green") if verdict.passes else ("✗", "red")
        if verdict is Verdict.SKIPPED:
            mark, tint = "-", "reset"
        elif verdict.blessable:
            tint = "yellow"
        head = style(f"{mark} {verdict:<10}", fg=tint)
        yield f"{head} {one_line(case.name, 200):<{width}}  {_remark(case)}".rstrip()
    if len(cases) > len(shown):
        yield f"  … and {plural(len(cases) - len(shown), 'more case')}"


def _remark(case: CaseResult) -> str:
    parts = [one_line(summary.finding(case), 100)]
    changes = summary.usage_changes(case).items()
    parts += [f"{name.lower()} {figure}" for name, figure in changes if "→" in figure]
    if case.repeats:
        parts.append(f"matched {case.repeats.matched} of {case.repeats.runs}")
    if case.traffic == "live":
        parts.append(f"went live, cost {summary.money(case.spent_usd)}")
    return " · ".join(part for part in parts if part)


def _details(cases: Sequence[CaseResult], colour: bool) -> Iterator[str]:
    for members in summary.shared_problems(cases)[:_MOST_GROUPS]:
        first = members[0]
        yield from _heading(members, first.verdict)
        for problem in first.problems:
            yield from _quoted(problem)
        yield from _diff(diff_lines(first.unstable, {}, most=5, width=_WIDTH), colour)
        if first.log and first.verdict is Verdict.ERROR:
            yield f"  Its output is in the report, at {one_line(first.log, 300)}"
    for cause, members in summary.shared_causes(cases)[:_MOST_GROUPS]:
        yield from _heading(members, summary.describe_cause(cause))
        yield from _diff(cause_lines(cause, 2 * _WIDTH), colour)
    groups = group_changes([case for case in cases if case.verdict is not Verdict.STALE])
    for group in groups[:_MOST_GROUPS]:
        first = group.cases[0]
        yield from _heading(group.cases, summary.ACTIONS if group.changes_actions else "wording")
        yield from _diff(diff_lines(group.differences, first.inputs, most=20, width=_WIDTH), colour)
        if first.baseline_model and first.model and first.baseline_model != first.model:
            yield f"  model: {one_line(first.baseline_model, 80)} → {one_line(first.model, 80)}"
        if first.bounded:
            yield "  The traces are too unlike to align exactly; steps are paired by position."
    if len(groups) > _MOST_GROUPS:
        yield from ["", f"… and {plural(len(groups) - _MOST_GROUPS, 'more change')} in the report"]
    extras = [case for case in cases if case.preview or case.reworded or case.repeats]
    for case in extras[:_MOST_PASSING_ROWS]:
        yield from _extras(case, colour)


def _extras(case: CaseResult, colour: bool) -> Iterator[str]:
    for title, found in (("new", case.preview), ("rewordings that passed", case.reworded)):
        if found:
            yield from _heading([case], title)
            yield from _diff(diff_lines(found, case.inputs, most=8, width=_WIDTH // 2), colour)
    if (repeats := case.repeats) and repeats.varied:
        yield from _heading([case], f"matched {repeats.matched} of {repeats.runs} runs")
        yield from _quoted(f"Varied by itself: {', '.join(repeats.varied)}.")
        if repeats.proposal:
            yield "  │ The runs would agree under:"
            yield from (f"  │     {one_line(row, 400)}" for row in repeats.proposal.splitlines())
            yield from _quoted(f"That would no longer catch {', '.join(repeats.gives_up)}.")


def _heading(cases: Sequence[CaseResult], what: str) -> list[str]:
    names = ", ".join(case.name for case in cases[:4])
    names += f" and {len(cases) - 4:,} more" if len(cases) > 4 else ""
    return ["", f"{style(one_line(names, 400), bold=True)}: {one_line(what, 200)}"]


def _quoted(text: str) -> list[str]:
    return [f"  │ {line}" for line in wrapped(text, _COLUMNS, most=30)]


def _diff(lines: list[Line], colour: bool) -> Iterator[str]:
    for line in lines:
        tint = _SIGN_COLOURS.get(line.sign)
        if line.sign == "@":
            yield "  " + style(line.plain(), fg=tint)
        elif colour:
            pieces = [
                style(text, fg=tint, reverse=changed or None) for text, changed in line.pieces
            ]
            yield f"    {style(line.sign, fg=tint)} {''.join(pieces)}"
        else:
            yield f"    {line.sign} {line.plain()}"
