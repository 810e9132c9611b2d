"""Compares with a baseline that the first release redacted, which hid more than is hidden now."""

import re
from collections import defaultdict

from agentbench.compare.difference import Comparison
from agentbench.trace.features import Feature
from agentbench.trace.model import Trace
from agentbench.trace.redaction import NUMBERED, Redactor, map_content, map_strings, text_in

NOTE = (
    "The baseline has a placeholder for a value that only looks like a credential, so that value "
    "was not compared. Bless a new recording to compare it."
)

_PASSWORD = re.compile(r"<REDACTED:(password-\d+)>")


def may_explain(found: Comparison, baseline: Trace) -> bool:
    listed = baseline.meta.get("features")
    if found.identical or (isinstance(listed, list) and Feature.REDACTION in listed):
        return False
    return "<REDACTED:" in text_in([difference.baseline.value for difference in found.differences])


def applied(baseline: Trace, recording: Trace) -> tuple[Trace, Trace]:
    """Both traces, with the recording redacted as the first release would have."""
    logins = map_content(recording, lambda v: map_strings(v, lambda t: _PASSWORD.sub(r"\1", t)))
    return _renumbered(baseline), _renumbered(Redactor(features=frozenset()).trace(logins))


def _renumbered(trace: Trace) -> Trace:
    numbers: defaultdict[str, dict[str, int]] = defaultdict(dict)

    def number(match: re.Match[str]) -> str:
        seen = numbers[match[1]]
        return f"<REDACTED:{match[1]}-{seen.setdefault(match[2], len(seen) + 1)}>"

    return map_content(trace, lambda value: map_strings(value, lambda t: NUMBERED.sub(number, t)))
