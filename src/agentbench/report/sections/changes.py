"""What changed, what is unclear, and each case's differences in full."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from agentbench.compare.difference import Kind
from agentbench.report.diff_lines import diff_lines
from agentbench.report.document import (
    Block,
    Diff,
    Finding,
    Paragraph,
    Section,
    Text,
    joined,
    listed,
    value,
    words,
)
from agentbench.report.labels import Label, label_of
from agentbench.report.sections import like_changes
from agentbench.report.sections.causes import what_was_edited
from agentbench.report.sections.like_changes import Example
from agentbench.report.sections.shared_differences import Group, group_differences
from agentbench.report.text import plural
from agentbench.review.change import Change
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict

# Up to this many diffs read best whole. With more, like changes are grouped.
_MOST_WHOLE_DIFFS = 6
_MOST_OPEN = 12
_MOST_READ_FOR_FACTS = 100


def changed_and_details(cases: Sequence[CaseResult], result: Result) -> list[Section]:
    """The section that leads the review, and then those with the differences that it leaves out."""
    chosen = [
        case
        for case in cases
        if case.change in (None, Change.CHANGED) and case.verdict is not Verdict.STALE
    ]
    # Without a tested decision, every difference is the change.
    whole = [case for case in chosen if not (case.evidence and case.evidence.decisions)]
    tested = [case for case in chosen if case.evidence and case.evidence.decisions]
    parts = [_only(case, case.evidence.not_from_model) for case in tested if case.evidence]
    groups = group_differences([*whole, *parts])
    examples = list(_decisions(tested, Change.CHANGED, result))
    if len(groups) <= _MOST_WHOLE_DIFFS:
        leading = [*like_changes.grouped(examples, Label.CHANGED), *map(_whole_diff, groups)]
        rest = _folded_diffs(tested)
    else:
        examples += _examples(groups)
        leading = _fold_late_ones(like_changes.grouped(examples, Label.CHANGED))
        rest = _folded_diffs(chosen) if tested else [_folded(_whole_diff(g)) for g in groups]
    others = [case for case in cases if case.change not in (None, Change.CHANGED)]
    chance = like_changes.grouped(_decisions(others, Change.CHANCE, result), Label.CHANCE)
    return [
        Section("changed", leading, "What changed"),
        Section("differences", [*rest, *_rewordings(cases)], "Each case's differences", "folded"),
        Section("differences", list(map(_folded, chance)), "What varies by chance", "full"),
        Section("differences", _folded_diffs(others), "Differences in the other cases", "full"),
    ]


def unclear(cases: Sequence[CaseResult], result: Result) -> Section:
    """Shifts across the suite, and then what could not be settled, by its reason."""
    by_name = {case.name: case for case in cases}
    blocks: list[Block] = []
    for shift in result.shifts:
        if members := [by_name[name] for name in shift.cases if name in by_name]:
            edited = what_was_edited(members[0], result)
            example = like_changes.of_findings([shift.finding], members[0], None, edited)
            example = replace(example, place=f"over {len(members):,} cases · {example.place}")
            [finding] = like_changes.grouped([example], Label.CHANGED)
            title = words("**Shift across cases:** {}", _without_bold(finding.title))
            blocks.append(replace(finding, title=title, cases=[case.name for case in members]))
    by_reasons: defaultdict[tuple[str, ...], list[CaseResult]] = defaultdict(list)
    for case in cases:
        if case.change is Change.UNCLEAR or (case.evidence and case.evidence.reasons):
            by_reasons[case.evidence.reasons if case.evidence else ()].append(case)
    for reasons, members in by_reasons.items():
        why = joined((value(reason, 300) for reason in reasons[:3]), "; ")
        who = listed([case.name for case in members], 3)
        blocks.append(Paragraph(words("**Why** ({}): {}", who, why or words("it was not sampled"))))
        parts = [_only(case, case.evidence.untested) if case.evidence else case for case in members]
        examples = [
            *_decisions(members, Change.UNCLEAR, result),
            *_examples(group_differences(parts)),
        ]
        blocks += _fold_late_ones(like_changes.grouped(examples, Label.UNCLEAR))
    heading = "What is unclear" if by_reasons else "What shows only across cases"
    return Section("unclear", blocks, heading)


def _folded_diffs(cases: Sequence[CaseResult]) -> list[Finding]:
    """Every difference of `cases`, folded, and those that several share only once."""
    return [_folded(_whole_diff(group)) for group in group_differences(cases)]


def _only(case: CaseResult, indexes: Iterable[int]) -> CaseResult:
    wanted = set(indexes)
    kept = tuple(found for index, found in enumerate(case.differences) if index in wanted)
    return case.model_copy(update={"differences": kept})


def _decisions(cases: Iterable[CaseResult], change: Change, result: Result) -> Iterator[Example]:
    for case in cases:
        for decision in case.evidence.decisions if case.evidence else ():
            if decision.change is change and decision.findings:
                edited = what_was_edited(case, result)
                yield like_changes.of_findings(decision.findings, case, decision.turn, edited)


def _examples(groups: Iterable[Group]) -> Iterator[Example]:
    """Beside changed actions, changed wording is what a reviewer expects, so it is left out."""
    for index, group in enumerate(groups):
        wording, facts = not group.cases[0].changes_actions, index < _MOST_READ_FOR_FACTS
        yield from like_changes.of_group(group, wording=wording, facts=facts)


def _whole_diff(group: Group) -> Finding:
    first, differences = group.cases[0], group.differences
    wording = (
        [d for d in differences if not d.kind.changes_actions] if group.changes_actions else []
    )
    blocks: list[Block] = [Diff(partial(diff_lines, differences, first.inputs))]
    if len(wording) > 2:
        actions = [d for d in differences if d.kind.changes_actions]
        title = words(f"{plural(len(wording), 'difference')} in wording")
        blocks = [
            Diff(partial(diff_lines, actions, first.inputs)),
            Finding(title, (), [Diff(partial(diff_lines, wording, first.inputs))], folded=True),
        ]
    remarks = []
    if len(group.cases) > 1:
        remarks.append(words("shown as in {}", first.name))
    if group.shown_elsewhere:
        remarks.append(words(f"{plural(group.shown_elsewhere, 'change')} shown with other cases"))
    if first.baseline_model and first.model and first.baseline_model != first.model:
        remarks.append(words("model {} → {}", first.baseline_model, first.model))
    if remarks:
        blocks.append(Paragraph(joined(remarks, " · "), "small"))
    names = [case.name for case in group.cases]
    if label_of(first) in (Label.UNCLEAR, Label.CHANCE, Label.REWORDED):
        return Finding(words("**Differences**"), names, blocks, label_of(first))
    if all(difference.kind is Kind.TOOL_RENAMED for difference in differences):
        return Finding(words("**Renamed tool**"), names, blocks, Label.ACTIONS)
    if group.changes_actions:
        return Finding(words("**Actions changed**"), names, blocks, Label.ACTIONS)
    return Finding(words("**Wording changed**"), names, blocks, Label.WORDING)


def _rewordings(cases: Iterable[CaseResult]) -> Iterator[Finding]:
    for case in cases:
        if case.reworded:
            title = words(f"{plural(len(case.reworded), 'rewording')} passed")
            diff = Diff(partial(diff_lines, case.reworded, case.inputs))
            yield Finding(title, [case.name], [diff], Label.PASSED, folded=True)


def _folded(finding: Finding) -> Finding:
    return replace(finding, folded=True)


def _fold_late_ones(findings: list[Finding]) -> list[Finding]:
    return [*findings[:_MOST_OPEN], *map(_folded, findings[_MOST_OPEN:])]


def _without_bold(title: Text) -> Text:
    return (title[0]._replace(text=title[0].text.lower(), style="plain"), *title[1:])
