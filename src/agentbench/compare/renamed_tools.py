"""Finds a tool that the recording calls by another name, so that it is one difference."""

import re
from collections import defaultdict
from itertools import product

from agentbench.compare import values
from agentbench.compare.difference import Difference, Kind
from agentbench.compare.pairs import PairComparer
from agentbench.compare.view import CallView, StepView

_MOST_CANDIDATES = 400
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_ACKNOWLEDGEMENT = re.compile(
    r"(?i)(?:[\W_]|ok|done|success(?:ful)?|true|false|null|none|status|result|\d{1,3}(?!\d))*+"
)


def apply_renames(
    old: list[StepView], new: list[StepView], comparer: PairComparer
) -> list[Difference]:
    """Gives the calls in `old` their new names, and returns a difference for each rename."""
    before, after = _by_tool(old), _by_tool(new)
    gone = [name for name in before if name not in after]
    fresh = [name for name in after if name not in before]
    if len(gone) * len(fresh) > _MOST_CANDIDATES:
        return []
    pairs = [
        (a, b) for a, b in product(gone, fresh) if _is_same(before[a][0], after[b][0], comparer)
    ]
    found = []
    for was, now in pairs:
        if sum(a == was or b == now for a, b in pairs) == 1:
            sides = {"baseline": before[was][0].side(was), "recording": after[now][0].side(now)}
            found.append(Difference(kind=Kind.TOOL_RENAMED, tool=now, **sides))
            for call in before[was]:
                call.call = call.call.model_copy(update={"name": now})
    return found


def _by_tool(steps: list[StepView]) -> dict[str, list[CallView]]:
    calls = defaultdict(list)
    for call in (call for step in steps for call in step.calls if not call.call.is_write):
        calls[call.call.name].append(call)
    return calls


def _is_same(old: CallView, new: CallView, comparer: PairComparer) -> bool:
    """Equal arguments are not enough: `approve(7)` and `reject(7)` may both return "ok".

    So the tools must also return the same data, or one name must have all the other's words.
    """
    matcher = comparer.matcher
    with matcher.attempt():
        if not (
            values.same(old.arguments, new.arguments, matcher) and comparer.same_outcome(old, new)
        ):
            return False
    if old.call.has_result and not _ACKNOWLEDGEMENT.fullmatch(values.spelled(old.call.result)):
        return True
    ours, theirs = ({word.lower() for word in _WORD.findall(c.call.name)} for c in (old, new))
    return ours <= theirs or theirs <= ours
