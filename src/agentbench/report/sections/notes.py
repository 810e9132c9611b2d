"""What changes no verdict but should be known: warnings, skips, and what was not compared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from agentbench.report.document import (
    Block,
    Finding,
    Paragraph,
    Section,
    Text,
    joined,
    listed,
    value,
    words,
)
from agentbench.report.labels import Label
from agentbench.report.text import plural
from agentbench.review.result import CaseResult, Result
from agentbench.trace.features import Feature

_LONGEST_NOTE = 600
_MOST_AGENTS = 20
_FEATURES: dict[str, str] = {
    Feature.REDACTION: "the present redaction",
    Feature.WRITES: "HTTP writes as actions",
    Feature.OBSERVED_CALLS: "observed tool calls",
    Feature.HOSTS: "recorded hosts",
    Feature.CLOCK: "the shifted clock",
    Feature.SEED: "seeded randomness",
}


def section(result: Result, cases: Sequence[CaseResult]) -> Section:
    blocks: list[Block] = [
        Paragraph(words("**Warning:** {}", value(warning, _LONGEST_NOTE)))
        for warning in dict.fromkeys(result.warnings)
    ]
    if older := [case for case in cases if case.missing_features]:
        blocks.append(Paragraph(_recorded_earlier(older), "small"))
    noted: defaultdict[Text, list[str]] = defaultdict(list)
    skipped: defaultdict[str, list[str]] = defaultdict(list)
    stubbed: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for case in cases:
        if case.stubbed and not case.verdict.passes:
            stubbed[case.stubbed].append(case.name)
        for note in of_case(case):
            noted[note].append(case.name)
        if case.skip_reason:
            skipped[case.skip_reason].append(case.name)
    blocks += [
        Finding(words("**Note**"), names, [Paragraph(note)]) for note, names in noted.items()
    ]
    blocks += [
        Finding(words("**Skipped** ({})", reason), names, label=Label.SKIPPED)
        for reason, names in skipped.items()
    ]
    blocks += [
        Finding(words("**Stubbed:** {}", listed(stubs, 10)), names)
        for stubs, names in stubbed.items()
    ]
    if unaffected := sorted({case.agent for case in cases if case.unaffected}):
        why = "**Not run,** as nothing that they read has changed: {}"
        blocks.append(Paragraph(words(why, listed(unaffected, _MOST_AGENTS))))
    return Section("notes", blocks)


def _recorded_earlier(cases: Sequence[CaseResult]) -> Text:
    missing = dict.fromkeys(name for case in cases for name in case.missing_features)
    features = joined((words(_FEATURES[n]) if n in _FEATURES else value(n) for n in missing), ", ")
    were, are, them = ("was", "is", "it") if len(cases) == 1 else ("were", "are", "them")
    return words(
        f"{plural(len(cases), 'case')} {were} recorded by an earlier agentbench, and {are} checked "
        f"without: {{}}. To record {them} again, run `agentbench run --mode record` and bless.",
        features,
    )


def of_case(case: CaseResult) -> Iterator[Text]:
    yield from (value(note, _LONGEST_NOTE) for note in dict.fromkeys(case.notes))
    if case.bounded:
        yield words("The traces are too unlike to align exactly, so steps are paired by position.")
