"""What sampling found: whether a case differs by change or by chance, and the evidence."""

from enum import StrEnum
from typing import Any, Literal

from agentbench.models import Record


class Change(StrEnum):
    """In the order of the review. No class passes a case."""

    CHANGED = "changed"  # the two sides decide differently, or no model made the difference
    UNCLEAR = "unclear"  # it leans that way, or it could not be tested
    CHANCE = "chance"  # the actions or facts differ, and the old settings vary as much
    REWORDED = "reworded"  # the same calls and facts


class Count(Record):
    """So many answers of so many."""

    seen: int = 0
    of: int = 0


class Finding(Record):
    """One way in which an answer decides differently from the baseline.

    `before` and `after` are text to show, and None where that side has nothing. For a call they
    are its arguments as JSON, for an argument its value as JSON, and for a fact its wording.
    """

    kind: Literal["call", "argument", "fact"]
    tool: str | None = None  # None in a reply
    path: str | None = None  # JSONPath within the arguments, or within a reply that is JSON
    before: str | None = None
    after: str | None = None
    # How often the `counted` value came. `old` is of 0 answers where there was no control.
    counted: Literal["before", "after"] = "after"
    new: Count = Count()
    old: Count = Count()


class Tally(Record):
    """A finding's counts for pooling over cases, less the round that chose it for more samples."""

    key: str  # equal for like findings
    finding: Finding


class Decision(Record):
    """A model response that differed from the baseline's, and what its samples showed."""

    turn: int
    change: Change
    reason: str | None = None  # for `unclear`: why, as a clause such as "the cost cap was reached"
    findings: tuple[Finding, ...] = ()  # for `changed` and `unclear`, only those that make it so
    replaced: bool = False  # the agent was given a sample in place of the first answer
    tallies: tuple[Tally, ...] = ()


class Evidence(Record):
    """Why a case has its class."""

    decisions: tuple[Decision, ...] = ()
    # Indexes into the case's `differences`.
    not_from_model: tuple[int, ...] = ()  # made by code, a tool or an input: these are `changed`
    untested: tuple[int, ...] = ()  # these are `unclear`
    reasons: tuple[str, ...] = ()  # every distinct reason for `unclear`, the decisions' included
    calls: int = 0  # model calls that this run made for samples
    spent_usd: float | None = 0.0  # on those; the case's own `spentUsd` includes it
    reused: bool = False  # some samples came from an earlier run


class Shift(Record):
    """A change that shows when the samples of several cases are added up."""

    finding: Finding  # its counts are the sums
    cases: tuple[str, ...]  # AGENT/CASE


class RequestedCall(Record):
    name: str
    arguments: dict[str, Any]


class Answer(Record):
    """What one model response says and calls, with credentials hidden."""

    text: str = ""
    calls: tuple[RequestedCall, ...] = ()
    refused: bool = False  # as the API reports it
    cut_off: bool = False


class Samples(Record):
    """Every answer behind one decision."""

    decision: Decision
    request: str  # a digest of the request, which rewording earlier replies does not change
    max_samples: int
    # What `first` was compared with: the baseline's answer or, once the case has left the
    # baseline's path, one answer to the control.
    reference: Answer
    from_baseline: bool = True
    first: Answer
    given: Answer  # to the agent: `first`, or one of `new`
    new: tuple[Answer, ...] = ()
    control: tuple[Answer, ...] = ()


class SampleFile(Record):
    """A case's `samples` file in the report."""

    cassette: str | None = None  # the SHA-256 of the committed cassette, which held the controls
    decisions: tuple[Samples, ...] = ()  # in the order of `Evidence.decisions`
    # Answers that an earlier run set aside for the same requests. They still count for never_calls.
    earlier: tuple[Samples, ...] = ()
