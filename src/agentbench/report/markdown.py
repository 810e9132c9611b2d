"""A Result as GitHub's Markdown: the comment, the step summary and report.md."""

from collections.abc import Collection, Sequence

from agentbench.report import summary
from agentbench.report.advice import advice
from agentbench.report.details import case_details, size
from agentbench.report.markup import cell, code, fence, folded, literal
from agentbench.report.text import plural, wrapped
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict

__all__ = ["case_details", "render_markdown"]

_MARKS = {summary.ACTIONS: "🔴", summary.WORDING: "🟡", "new": "🆕", "removed": "🗑️"}
_MARKS |= {"rerecorded": "🔁", "blessed": "✅", "passed": "✅", "skipped": "⏭️"}
_MOST_ROWS = 100
_OPEN_ROWS = 10
_MOST_PASSING_ROWS = 5
_MOST_TOOLS = 3
_MOST_PROBLEM_LINES = 40
_COLUMNS = 104


def render_markdown(
    result: Result,
    *,
    limit: int,
    preface: str = "",
    footer: str = "",
    blessed: Collection[str] = (),
    report_url: str | None = None,
) -> str:
    """At most `limit` bytes. `preface` follows the table and `footer` ends it; both are trusted."""
    blessed = set(blessed)
    cases = summary.ordered(result.cases, blessed)
    name = result.origin.name if result.origin else "agentbench"
    title = "agentbench" if name == "agentbench" else code(name, 100)
    mark = "✅" if result.ok_after_blessing(tuple(blessed)) else "❌"
    tally = summary.tally(result, blessed)
    head = [
        f"## {mark} {title}: {summary.headline(result, blessed)}",
        "" if result.ok and len(tally) == 1 else " · ".join(tally),
        _overview(cases),
        _problems(result.problems),
    ]
    full = f"[Full report]({report_url})" if report_url else "Full report"
    tail = [
        *advice(result, blessed),
        *(f"Warning: {code(warning, 300)}" for warning in result.warnings[:5]),
        "<sub>" + " · ".join([*_facts(result), f"{full}: `report.html`"]) + "</sub>",
        footer,
    ]
    room = limit - size("\n\n".join([*head, preface, *tail])) - 8
    table = _table(cases, blessed, room // 3)
    details = case_details([c for c in cases if c.name not in blessed], room - size(table))
    return "\n\n".join(part for part in (*head, table, preface, details, *tail) if part) + "\n"


def _problems(problems: Sequence[str]) -> str:
    """A block, since one problem may list every fault of a registry or end with a build's log."""
    lines = wrapped("\n".join(problems), _COLUMNS, _MOST_PROBLEM_LINES)
    return "**Problem:**\n\n" + fence("\n".join(lines)) if problems else ""


def _overview(cases: Sequence[CaseResult]) -> str:
    """Calls, tokens and cost against the baselines, which a long table would hide."""
    totals = summary.usage_totals(cases)
    if "Tokens" not in totals and sum(case.verdict is Verdict.DRIFTED for case in cases) < 2:
        return ""
    telling = "Tokens" in totals or any("→" in figure for figure in totals.values())
    said = [f"{name.lower()} {_figure(figure)}" for name, figure in totals.items() if telling]
    net = summary.net_calls(difference for case in cases for difference in case.differences)
    for heading, sign in (("more calls of", 1), ("fewer calls of", -1)):
        most = sorted((n for n in net if net[n] * sign > 0), key=lambda n: -net[n] * sign)
        if most:
            tools = ", ".join(f"{code(name, 60)} {net[name]:+,}" for name in most[:_MOST_TOOLS])
            said.append(f"{heading} {tools}")
    return f"**In all:** {' · '.join(said)}" if said else ""


def _facts(result: Result) -> list[str]:
    facts = [literal(fact) for fact in summary.run_facts(result)]
    tools = sorted({tool for case in result.cases for tool in case.replayed_tools})
    if tools:
        facts.append("tools replayed: " + ", ".join(code(tool, 60) for tool in tools[:10]))
    if result.model:
        facts.append(f"model tried: {code(result.model, 80)}")
    return facts


def _table(cases: Sequence[CaseResult], blessed: Collection[str], limit: int) -> str:
    listed = [c for c in cases if not c.verdict.passes or c.traffic == "live" or c.repeats]
    if len(cases) - len(listed) <= _MOST_PASSING_ROWS:
        listed = list(cases)
    usages = [summary.usage_changes(case) for case in listed[:_MOST_ROWS]]
    columns = [
        name
        for name in ("Tool calls", "Model calls", "Tokens", "Cost")
        if any("→" in usage.get(name, "") for usage in usages)
    ]
    rows = [
        _row(["Case", "Verdict", "What changed", *columns]),
        _row(["---"] * 3 + ["--:"] * len(columns)),
    ]
    mixed = any(case.traffic == "replayed" for case in cases)
    room = limit - 2 * size("\n".join(rows)) - 200
    for case, usage in zip(listed, usages, strict=False):
        label = summary.label(case, blessed)
        verdict = f"{_MARKS.get(label, '❌')} {label}".replace(" ", "\xa0")
        verdict += "<br><sub>went live</sub>" * (case.traffic == "live" and mixed)
        figures = [_figure(usage.get(name, "")) for name in columns]
        row = _row([cell(case.name), verdict, _what_changed(case), *figures])
        room -= size(row) + 1
        if room < 0:
            break
        rows.append(row)
    if len(rows) == 2:
        return ""
    head, body = rows[:2], rows[2:]
    parts = ["\n".join(rows)]
    if len(body) > _OPEN_ROWS + 3:
        rest = "\n".join(head + body[_OPEN_ROWS:])
        more = folded(plural(len(body) - _OPEN_ROWS, "more case"), rest)
        parts = ["\n".join(head + body[:_OPEN_ROWS]), more]
    if left_out := len(listed) - len(body):
        parts.append(f"The table leaves out {plural(left_out, 'case')}. See the full report.")
    return "\n\n".join(parts)


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _figure(text: str) -> str:
    text = literal(text).replace(" ", "\xa0")
    return f"**{text}**" if "→" in text else text


def _what_changed(case: CaseResult) -> str:
    gist, phrases = summary.gist(case), []
    # Beside changed actions, changed wording is what a reviewer expects.
    for phrase, tools in [item for item in gist if item[1]] or gist:
        listed = ", ".join(cell(tool, 60) for tool in tools[:_MOST_TOOLS])
        more = f" and {len(tools) - _MOST_TOOLS} more" if len(tools) > _MOST_TOOLS else ""
        phrases.append(f"{phrase} {listed}{more}".strip())
    if reason := summary.reason(case):
        phrases = [cell(reason, 100)]
    elif case.verdict in summary.MEANINGS:
        phrases = [summary.MEANINGS[case.verdict]]
    if case.repeats:
        phrases.append(f"matched {case.repeats.matched} of {case.repeats.runs}")
    return "<br>".join(phrases)
