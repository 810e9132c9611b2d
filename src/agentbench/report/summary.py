"""The words and the order that the terminal, the comment and the browser share."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from agentbench.cassette.miss import Cause
from agentbench.compare.difference import Comparison, Difference, Kind
from agentbench.report.text import plural
from agentbench.review.result import CaseResult, Result, Usage
from agentbench.review.verdict import Verdict

ACTIONS, WORDING = "actions changed", "wording only"
# What needs mending, then what needs review, then the rest.
_ORDER = (
    *("error", "failed", "stale", "flaky", ACTIONS, "removed", "new", WORDING, "rerecorded"),
    *("blessed", "passed", "skipped"),
)
_TALLIED = {
    ACTIONS: "drifted (actions changed)",
    WORDING: "drifted (wording only)",
    "skipped": "skipped by the case budget",
}
_UNFINISHED = (Verdict.STALE, Verdict.ERROR)
MEANINGS = {
    Verdict.NEW: "has no baseline yet",
    Verdict.REMOVED: "its baseline is left over",
    Verdict.RERECORDED: "same behaviour, new cassette",
    Verdict.SKIPPED: "beyond the case budget",
}


def label(case: CaseResult, blessed: Collection[str] = ()) -> str:
    """The verdict, with `drifted` split into its two classes."""
    if case.name in blessed:
        return "blessed"
    if case.verdict is Verdict.DRIFTED:
        return ACTIONS if case.changes_actions else WORDING
    return case.verdict.value


def ordered(cases: Iterable[CaseResult], blessed: Collection[str] = ()) -> list[CaseResult]:
    return sorted(cases, key=lambda case: _ORDER.index(label(case, blessed)))


def headline(result: Result, blessed: Collection[str] = ()) -> str:
    checked = [case for case in result.cases if case.verdict is not Verdict.SKIPPED]
    failing = [case for case in checked if not case.verdict.passes and case.name not in blessed]
    total = plural(len(checked), "case")
    if not result.complete:
        return "the check is incomplete"
    if not checked:
        return "no case was checked"
    if not failing:
        return f"{total} passed" + (" or blessed" if blessed else "")
    if all(case.verdict.blessable for case in failing):
        return f"{len(failing):,} of {total} need{'s' * (len(failing) == 1)} review"
    return f"{len(failing):,} of {total} did not pass"


def tally(result: Result, blessed: Collection[str] = ()) -> list[str]:
    """Such as "2 drifted (actions changed)", with all that a budget left out."""
    labels = Counter(label(case, blessed) for case in result.cases)
    parts = [f"{labels[name]:,} {_TALLIED.get(name, name)}" for name in _ORDER if labels[name]]
    if left_out := sum(case.inputs_left_out for case in result.cases):
        parts.append(f"{plural(left_out, 'input')} left out by the step budget")
    return parts


def run_facts(result: Result) -> list[str]:
    """How the cases were run, and what the compare let through."""
    cases, facts = result.cases, []
    traffic = Counter(case.traffic for case in cases)
    if traffic["replayed"]:
        facts.append(f"{plural(traffic['replayed'], 'case')} replayed")
    if traffic["live"]:
        spent = [case.spent_usd for case in cases if case.traffic == "live"]
        known = sum(amount for amount in spent if amount is not None)
        cost = money(known)
        if None in spent:
            cost = f"more than {cost} (a price is unknown)" if known else "an unknown cost"
        facts.append(f"{plural(traffic['live'], 'case')} went live for {cost}")
    counts = (
        (sum(case.ignored for case in cases), "volatile value", "ignored"),
        (sum(len(case.reworded) for case in cases), "rewording", "passed"),
        (sum(case.tolerated for case in cases), "step", "within the tolerances"),
    )
    return facts + [f"{plural(count, noun)} {verb}" for count, noun, verb in counts if count]


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.00005:
        return "<$0.0001"
    return f"${usd:,.2f}" if usd >= 1 or usd == 0 else f"${usd:.4f}"


def usage_changes(case: CaseResult) -> dict[str, str]:
    """Calls, tokens and cost, each as "before → after" where it changed."""
    return {} if case.verdict in _UNFINISHED else _changes(case.baseline_usage, case.usage)


def _changes(old: Usage | None, new: Usage | None) -> dict[str, str]:
    def figures(usage: Usage | None) -> dict[str, str]:
        if usage is None:
            return {}
        found = {"Tool calls": f"{usage.tool_calls:,}"}
        if usage.model_calls:
            found["Model calls"] = f"{usage.model_calls:,}"
            found["Tokens"] = f"{usage.tokens:,}"
            found["Cost"] = money(usage.cost_usd)
        return found

    before = figures(old)
    return {
        name: now if before.get(name, now) == now else f"{before[name]} → {now}"
        for name, now in figures(new).items()
    }


def describe(difference: Difference) -> str:
    """Such as "argument changed: issue_refund $.amount". It holds agents' text."""
    where = " ".join(part for part in (difference.tool, difference.path) if part)
    return difference.kind.replace("_", " ") + (f": {where}" if where else "")


def describe_cause(cause: Cause) -> str:
    """Such as "the system prompt changed". It holds agents' text."""
    verb = "is new" if cause.before is None else "is gone" if cause.after is None else "changed"
    subjects = {
        "system_prompt": "the system prompt",
        "tool_schema": f"the schema of {cause.name}",
        "model": "the model",
        "parameter": f"the parameter {cause.name}",
        "tool_result": f"the result of {cause.name}" if cause.name else "a tool's result",
        "tool_call": f"the call of {cause.name}",
        "message": f"a message from the {cause.name}" if cause.name else "a message",
        "request": f"the request {cause.name}" if cause.name else "a request",
    }
    if cause.subject == "no_cassette":
        return "there is no cassette yet"
    at = f" at {cause.path}" if cause.path and cause.path != "$" else ""
    return f"{subjects[cause.subject]}{at} {verb}"


def shared_problems(cases: Iterable[CaseResult]) -> list[list[CaseResult]]:
    """The cases that have problems, those with the same ones together."""
    groups: defaultdict[tuple[str, ...], list[CaseResult]] = defaultdict(list)
    for case in cases:
        if case.problems:
            groups[case.verdict, *case.problems].append(case)
    return list(groups.values())


def shared_causes(cases: Iterable[CaseResult]) -> list[tuple[Cause, list[CaseResult]]]:
    """Each cause of a cassette miss once, with its cases, the most common first."""
    groups: defaultdict[Cause, list[CaseResult]] = defaultdict(list)
    for case in cases:
        for cause in dict.fromkeys(case.miss.causes if case.miss else ()):
            if not _goes_without_saying(cause, case):
                groups[cause].append(case)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def _goes_without_saying(cause: Cause, case: CaseResult) -> bool:
    if cause.subject == "tool_result" and case.verdict is Verdict.DRIFTED:
        return any(d.kind is Kind.RESULT_CHANGED and d.tool == cause.name for d in case.differences)
    return cause.subject == "no_cassette" and case.verdict is Verdict.NEW


def reason(case: CaseResult) -> str | None:
    """Why a case has its verdict, where that is not a list of differences. Holds agents' text."""
    if case.miss and case.miss.causes and case.verdict in (Verdict.STALE, Verdict.RERECORDED):
        return describe_cause(case.miss.causes[0])
    return case.problems[0] if case.problems else None


def finding(case: CaseResult) -> str:
    """What was found in a case, in a few words. It holds agents' text."""
    said = "; ".join(f"{phrase} {', '.join(tools)}".strip() for phrase, tools in gist(case))
    return reason(case) or said or MEANINGS.get(case.verdict, "")


def calls_in(difference: Difference) -> list[dict[str, Any]]:
    """The calls that a difference adds, removes or moves. A report may hold anything there."""
    side = difference.recording if difference.recording.present else difference.baseline
    if not difference.kind.startswith(("step_", "call_")) or not isinstance(side.value, dict):
        return []
    calls = side.value.get("toolCalls", [side.value])
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def net_calls(differences: Iterable[Difference]) -> Counter[str]:
    """How many more calls of each tool the recording makes: 0 for one that only moved."""
    net: Counter[str] = Counter()
    for difference in differences:
        for call in calls_in(difference):
            net[str(call.get("name"))] += difference.recording.present - difference.baseline.present
    return net


def usage_totals(cases: Iterable[CaseResult]) -> dict[str, str]:
    """Like `usage_changes`, over all the cases that were compared with a baseline."""
    pairs = [
        (case.baseline_usage, case.usage)
        for case in cases
        if case.usage and case.baseline_usage and case.verdict not in _UNFINISHED
    ]
    return _changes(*(_total([pair[side] for pair in pairs]) for side in (0, 1))) if pairs else {}


def _total(usages: list[Usage]) -> Usage:
    costs = [usage.cost_usd for usage in usages if usage.cost_usd is not None]
    return Usage(
        tool_calls=sum(usage.tool_calls for usage in usages),
        model_calls=sum(usage.model_calls for usage in usages),
        input_tokens=sum(usage.input_tokens for usage in usages),
        output_tokens=sum(usage.output_tokens for usage in usages),
        cost_usd=sum(costs) if len(costs) == len(usages) else None,
    )


def gist(comparison: Comparison) -> list[tuple[str, list[str]]]:
    """What changed in a few words: each phrase, and the tools that it is about."""
    net = net_calls(comparison.differences)
    touched: defaultdict[str, dict[str, None]] = defaultdict(dict)
    texts: Counter[str] = Counter()
    for difference in comparison.differences:
        noun, _, verb = difference.kind.rpartition("_")
        if noun in ("reply", "input", "free_text"):
            texts[noun] += 1
        elif verb == "changed":
            touched["arguments" if noun == "argument" else "result"][difference.tool or ""] = None

    def counted(sign: int) -> list[str]:
        times = {name: count * sign for name, count in net.items() if count * sign > 0}
        return [name if count == 1 else f"{name} ×{count}" for name, count in times.items()]

    phrases = [
        ("adds", counted(1)),
        ("drops", counted(-1)),
        ("changes arguments of", list(touched["arguments"])),
        (
            "changes the result of",
            [t for t in touched["result"] if t not in touched["arguments"]],
        ),
        ("moves", [name for name, count in net.items() if not count]),
    ]
    found = [(phrase, tools) for phrase, tools in phrases if tools]
    nouns = {"reply": ("reply", "replies"), "input": ("input", "inputs")}
    nouns["free_text"] = ("free-text argument", "free-text arguments")
    said = [f"{count:,} {nouns[noun][count > 1]}" for noun, count in sorted(texts.items())]
    if said:
        found.append((f"{' and '.join(said)} differ{'s' * (texts.total() == 1)}", []))
    return found
