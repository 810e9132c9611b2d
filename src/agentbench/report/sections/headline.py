"""The review's first sentence, and the count of each verdict."""

from collections import Counter
from collections.abc import Collection

from agentbench.report.labels import Label, label_of, ordered
from agentbench.report.text import plural
from agentbench.review.change import Change
from agentbench.review.result import CaseResult, Result
from agentbench.review.verdict import Verdict

# A harmless edit leaves a few cases in a hundred unclear. With more, the headline claims nothing.
_MOST_UNCLEAR = 0.1
# What is said of one case, and of several.
_CLAUSES = {
    Label.ERROR: ("had an error", "had errors"),
    Label.FAILED: ("failed", "failed"),
    Label.STALE: ("is stale", "are stale"),
    Label.FLAKY: ("is flaky", "are flaky"),
    Label.CHANGED: ("changed", "changed"),
    Label.UNCLEAR: ("is unclear", "are unclear"),
    Label.REMOVED: ("was removed", "were removed"),
    Label.NEW: ("is new", "are new"),
    Label.RERECORDED: ("has a new cassette", "have new cassettes"),
    Label.CHANCE: ("differs only as it did before", "differ only as they did before"),
}
_SAID_AS = {
    Label.ACTIONS: Label.CHANGED,
    Label.WORDING: Label.CHANGED,
    Label.REWORDED: Label.CHANCE,
}


def headline(result: Result, blessed: Collection[str] = ()) -> str:
    checked = [case for case in result.cases if case.verdict is not Verdict.SKIPPED]
    failing = [case for case in checked if not case.verdict.passes and case.name not in blessed]
    total = plural(len(checked), "case")
    if not result.complete:
        return "the check is incomplete"
    if not checked:
        unaffected = any(case.unaffected for case in result.cases)
        return "no agent is affected by this change" if unaffected else "no case was checked"
    if not failing:
        return f"{total} passed" + (" or blessed" if blessed else "")
    if any(case.change for case in failing):
        if no_change_found(result, blessed):
            return f"no change found; {_by_class(failing)}"
        shifted = result.shifts and all(case.change is not Change.CHANGED for case in failing)
        return "behaviour shifted across cases; " * bool(shifted) + _by_class(failing)
    one = len(failing) == 1
    share = total if len(checked) == 1 else f"{len(failing):,} of {total}"
    if all(case.verdict.blessable for case in failing):
        return f"{share} need{'s' * one} review"
    if all(case.verdict is Verdict.STALE for case in failing):
        return f"{share} {'is' if one else 'are'} stale"
    return f"{share} did not pass"


def no_change_found(result: Result, blessed: Collection[str] = ()) -> bool:
    """Whether all that fails is chance or rewording, or is unclear in a few of the cases."""
    counts = Counter(
        _SAID_AS.get(label := label_of(case), label)
        for case in result.cases
        if not case.verdict.passes and case.name not in blessed
    )
    if not counts or not counts.keys() <= {Label.CHANCE, Label.UNCLEAR}:
        return False
    few_unclear = counts[Label.UNCLEAR] <= _MOST_UNCLEAR * counts.total()
    return few_unclear and result.complete and not result.shifts


def _by_class(failing: list[CaseResult]) -> str:
    """Such as "4 cases changed, 1 is unclear, and 45 differ only as they did before"."""
    counts = Counter(_SAID_AS.get(label, label) for label in map(label_of, failing))
    clauses: list[str] = []
    for label, forms in _CLAUSES.items():
        if count := counts[label]:
            subject = f"{count:,}" if clauses else plural(count, "case")
            clauses.append(f"{subject} {forms[count > 1]}")
    return ", ".join([*clauses[:-1], "and " * (len(clauses) > 1) + clauses[-1]])


def tally(result: Result, blessed: Collection[str] = ()) -> list[str]:
    """Such as "2 drifted (actions changed)". Empty if the headline says as much."""
    counts = Counter(_counted_as(case, blessed) for case in ordered(result.cases, blessed))
    parts = [f"{count:,} {name}" for name, count in counts.items()]
    if left_out := sum(case.inputs_left_out for case in result.cases):
        parts.append(f"{plural(left_out, 'input')} left out by the step budget")
    return [] if len(parts) == 1 and counts.keys() <= {"passed", "stale", "drifted"} else parts


def _counted_as(case: CaseResult, blessed: Collection[str]) -> str:
    match label := label_of(case, blessed):
        case Label.ACTIONS | Label.WORDING:
            return f"drifted ({label})"
        case Label.SKIPPED if case.unaffected:
            return "skipped as unaffected"
        case Label.SKIPPED:
            return "skipped" if case.skip_reason else "skipped by the case budget"
        case Label.BLESSED:
            return label.value
        case _:
            return case.verdict.value
