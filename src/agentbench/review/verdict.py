"""The verdicts, in the order in which they are tried."""

from enum import StrEnum


class Verdict(StrEnum):
    SKIPPED = "skipped"
    REMOVED = "removed"
    STALE = "stale"
    ERROR = "error"
    FAILED = "failed"
    FLAKY = "flaky"
    NEW = "new"
    DRIFTED = "drifted"
    RERECORDED = "rerecorded"
    PASSED = "passed"

    @property
    def passes(self) -> bool:
        return self in (Verdict.PASSED, Verdict.SKIPPED)

    @property
    def blessable(self) -> bool:
        return self in (Verdict.REMOVED, Verdict.NEW, Verdict.DRIFTED, Verdict.RERECORDED)
