"""The part of a Markdown report that shows each problem, cause and change."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentbench.compare.difference import Difference
from agentbench.files import encode
from agentbench.report import summary
from agentbench.report.groups import Group, group_changes
from agentbench.report.lines import Line, cause_lines, diff_lines
from agentbench.report.markup import code, fence, folded
from agentbench.report.text import one_line, plural, wrapped
from agentbench.review.result import CaseResult
from agentbench.review.verdict import Verdict


class _Depth(NamedTuple):
    differences: int  # shown for a case
    wording: int  # shown, folded, for a case whose actions changed too
    width: int  # of a value


# Each is tried in turn, since a little of every case is worth more than all of a few.
_DEPTHS = (_Depth(40, 20, 600), _Depth(12, 4, 300), _Depth(10, 0, 180), _Depth(4, 0, 140))
# A fence does not wrap, and a comment is about this wide.
_COLUMNS = 104
_MOST_NAMES = 12
_MOST_OPEN = 8
_MOST_SECTIONS = 400


def size(text: str) -> int:
    """GitHub's limits are in bytes or in characters, and bytes are safe for both."""
    return len(encode(text))


def case_details(cases: Sequence[CaseResult], limit: int) -> str:
    """At most `limit` bytes, which say what had to be left out."""
    groups = group_changes([case for case in cases if case.verdict is not Verdict.STALE])
    for depth in _DEPTHS:
        kept: list[str] = []
        room = limit - 120
        for section in _sections(cases, groups, depth):
            room -= size(section) + 2
            if room < 0 or len(kept) == _MOST_SECTIONS:
                break
            kept.append(section)
        else:
            return "\n\n".join(kept)
    left_out = _count_sections(cases, groups) - len(kept)
    notice = f"**Left out for length: {plural(left_out, 'more change')}.** See the full report."
    return "\n\n".join([*kept, notice]) if limit >= 120 else ""


def _count_sections(cases: Sequence[CaseResult], groups: list[Group]) -> int:
    return len(groups) + sum(1 for _ in _sections(cases, [], _DEPTHS[-1]))


def _sections(cases: Sequence[CaseResult], groups: list[Group], depth: _Depth) -> Iterator[str]:
    # Many different crashes, or misses, must not crowd out every diff.
    problems = [_problem(members, depth) for members in summary.shared_problems(cases)]
    causes = [
        f"**Cause:** {code(summary.describe_cause(cause))} in {_names(members)}"
        + (f"\n\n{_diff(lines)}" if (lines := cause_lines(cause, 2 * depth.width)) else "")
        for cause, members in summary.shared_causes(cases)
    ]
    yield from problems[:20] + causes[:5]
    for index, group in enumerate(groups):
        yield _changes(group, depth, unfolded=index < _MOST_OPEN)
    yield from problems[20:] + causes[5:]
    for case in cases:
        if case.verdict is Verdict.NEW and case.preview:
            lines = diff_lines(case.preview, case.inputs, most=depth.differences, width=depth.width)
            yield folded(f"New case {_name_html(case)}", _diff(lines))
        if case.repeats and case.repeats.varied:
            yield _repeats(case)
        if case.reworded:
            lines = diff_lines(case.reworded, case.inputs, most=depth.wording, width=depth.width)
            title = f"{plural(len(case.reworded), 'rewording')} passed in {_name_html(case)}"
            yield folded(title, _diff(lines))


def _problem(members: list[CaseResult], depth: _Depth) -> str:
    first = members[0]
    lines = [
        line for text in first.problems[:10] for line in wrapped(text, _COLUMNS, depth.width // 20)
    ]
    parts = [f"**{first.verdict.capitalize()}:** {_names(members)}", fence("\n".join(lines))]
    if first.unstable:
        parts.append(_diff(diff_lines(first.unstable, {}, most=4, width=depth.width)))
    return "\n\n".join(parts)


def _repeats(case: CaseResult) -> str:
    assert case.repeats
    repeats = case.repeats
    parts = [
        f"{code(case.name)} matched {repeats.matched} of {repeats.runs} runs. Varied by itself: "
        + ", ".join(code(phrase) for phrase in repeats.varied[:10])
        + "."
    ]
    if repeats.proposal:
        parts += ["The runs would agree under:", fence(repeats.proposal[:2000].strip(), "toml")]
        lost = ", ".join(code(phrase) for phrase in repeats.gives_up[:10])
        parts.append(f"That would no longer catch {lost}.")
    return "\n\n".join(parts)


def _changes(group: Group, depth: _Depth, *, unfolded: bool) -> str:
    first = group.cases[0]

    def diff(differences: list[Difference], most: int) -> str:
        return _diff(diff_lines(differences, first.inputs, most=most, width=depth.width))

    main = group.differences
    wording = [d for d in main if not d.kind.changes_actions] if group.changes_actions else []
    if len(wording) > 2:
        main = [difference for difference in main if difference.kind.changes_actions]
    parts = [diff(main, depth.differences)]
    if len(group.cases) > 1:
        parts.insert(0, f"In {_names(group.cases)}. Shown as in the first:")
    remarks = []
    if len(wording) > 2:
        title = plural(len(wording), "difference") + " in wording"
        if depth.wording:
            parts.append(folded(title, diff(wording, depth.wording)))
        else:
            remarks.append(f"{title} left to the full report")
    if group.shown_elsewhere:
        remarks.append(f"{plural(group.shown_elsewhere, 'change')} shown with other cases")
    if first.baseline_model and first.model and first.baseline_model != first.model:
        remarks.append(f"model {code(first.baseline_model)} → {code(first.model)}")
    if first.bounded:
        remarks.append("too unlike to align exactly, so steps are paired by position")
    if remarks:
        parts.append(f"<sub>{' · '.join(remarks)}</sub>")
    who = _name_html(first) if len(group.cases) == 1 else f"<b>{len(group.cases):,} cases</b>"
    what = summary.ACTIONS if group.changes_actions else "wording"
    return folded(f"{who}: {what}", "\n\n".join(parts), unfolded=unfolded)


def _name_html(case: CaseResult) -> str:
    """Markdown is not parsed within <summary>, and GitHub links nothing within <code>."""
    name = one_line(case.name, 200)
    escaped = "".join(c if c.isalnum() or c in "/._- " else f"&#{ord(c)};" for c in name)
    return f"<code>{escaped}</code>"


def _names(cases: Sequence[CaseResult]) -> str:
    listed = ", ".join(code(case.name) for case in cases[:_MOST_NAMES])
    return listed + (f" and {len(cases) - _MOST_NAMES:,} more" if len(cases) > _MOST_NAMES else "")


def _diff(lines: list[Line]) -> str:
    rows = []
    for line in lines:
        if line.sign == "@":
            rows.append(f"@@ {line.plain()} @@")
        else:
            first, rest = f"{line.sign} ", f"{line.sign}     "
            rows += textwrap.wrap(
                line.plain(),
                _COLUMNS,
                initial_indent=first,
                subsequent_indent=rest,
                break_on_hyphens=False,
            )
    return fence("\n".join(rows), "diff")
