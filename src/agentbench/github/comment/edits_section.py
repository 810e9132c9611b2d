"""The part of the comment that shows what a pull request does to the checks. Pure."""

import json
from collections.abc import Sequence
from typing import Any

from agentbench.github.comment.edits import Edits
from agentbench.github.comment.loosening import Loosening
from agentbench.report.details import case_details, size
from agentbench.report.markup import code
from agentbench.report.text import plural

_HEADING = "### Changes to the checks"
_MOST_NAMES = 8
_LONGEST_VALUE = 120


def edits_warning(edits: Edits) -> str:
    """One line for the top of the comment, where a green headline would otherwise be all."""
    if edits.failure:
        return "> [!WARNING]\n> GitHub failed, so edits to the checks were not looked for. Re-run."
    parts = [
        f"{verb} {plural(len(items), noun)}"
        for verb, items, noun in (
            ("changes", edits.loosenings, "setting"),
            ("rewrites", edits.changed, "baseline"),
            ("deletes", edits.removed, "baseline"),
        )
        if items
    ]
    if not parts:
        return ""
    return f"> [!IMPORTANT]\n> This pull request edits the checks: it {' and '.join(parts)}."


def edits_section(edits: Edits, limit: int) -> str:
    """At most `limit` bytes."""
    unchanged = [case.name for case in edits.diffs if not case.differences]
    baselines = [
        f"- {plural(len(names), 'baseline')} {verb}: {_names(names)}"
        for names, verb in (
            (edits.removed, "deleted"),
            ([name for name in edits.changed if name not in unchanged], "changed"),
            (unchanged, "rewritten with the same steps"),
            (edits.added, "added"),
        )
        if names
    ]
    if not (baselines or edits.loosenings):
        return ""
    lines, room = [], limit // 2 - sum(map(size, baselines))
    for shown, change in enumerate(edits.loosenings):
        line = f"- {_described(change)}"
        if (room := room - size(line) - 1) < 0:
            lines.append(f"- and {len(edits.loosenings) - shown:,} more: see the changed files")
            break
        lines.append(line)
    text = "\n".join([_HEADING, "", "Against the base branch:", "", *lines, *baselines])
    drifted = [case for case in edits.diffs if case.differences]
    return f"{text}\n\n{case_details(drifted, limit - size(text) - 2)}" if drifted else text


def _described(change: Loosening) -> str:
    text = f"{code(change.subject, _LONGEST_VALUE)}: {change.what}"
    if change.values:
        text += " goes from {} to {}".format(*map(_value, change.values))
    return text + (f" ({_names(change.cases)})" if change.cases else "")


def _value(value: Any) -> str:
    if value in (None, (), [], {}):
        return "none"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return code(text, _LONGEST_VALUE)


def _names(names: Sequence[str]) -> str:
    shown = ", ".join(code(name, _LONGEST_VALUE) for name in names[:_MOST_NAMES])
    more = len(names) - _MOST_NAMES
    return f"{shown} and {more:,} more" if more > 0 else shown
