"""Tells what was done from what will, may or must be, which the model often confuses."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agentbench.semantic.reply import Reply
from agentbench.semantic.words import FUNCTION_WORDS, clauses, counterparts, is_past, quoted, stem

_ASIDE = r"(?:(?:not|now|also|already|just|still|then|soon|\w+ly) )*"
_BE = rf"{_ASIDE}(?:be {_ASIDE})?"
# What stands before a word. The first that fits gives its status.
_LEADS = re.compile(
    rf"\b(?:(?P<coming>(?:will|shall|(?:going|about|plans?|planning) to) {_BE})"
    rf"|(?P<possible>(?:can|could(?! not)|may|might) {_BE})"
    rf"|(?P<expected>should {_BE})"
    rf"|(?P<required>(?:must|(?:has|have|needs?) to) {_BE})"
    rf"|(?P<ongoing>(?:am|is|are) {_ASIDE}being )"
    rf"|(?P<present>(?:am|is|are) {_ASIDE})"
    rf"|(?P<past>(?:was|were) {_ASIDE})"
    rf"|(?P<done>(?:has|have|had) {_ASIDE}(?:been {_ASIDE})?|(?:i|we|you) {_ASIDE}))$"
)
_LONGEST_LEAD = 60
_ADJECTIVE_LEAD = re.compile(r"\b(?:the|an?|your|my|our|its|their|any|no|of|to|be|get|gets) $")
# "It should arrive" for "it will arrive" is a rewording, as is "it is booked" for "I booked it".
_COMPATIBLE = [
    {"coming", "expected"},
    {"coming", "required"},
    {"present", "done"},
    {"present", "possible"},
    {"present", "expected"},
    {"present", "required"},
    {"present", "ongoing"},
    {"past", "done"},
]


class _Verb(NamedTuple):
    stem: str
    status: str
    phrase: str


Clauses = dict[str, list[_Verb]]
Pairs = Iterator[tuple[list[_Verb], list[_Verb]]]


def changed_status(old: Reply, new: Reply) -> str | None:
    before, after = (
        {clause: list(_verbs(clause)) for clause in clauses(reply.prose)} for reply in (old, new)
    )
    for first, second in (*_same_verbs(before, after), *_same_clauses(before, after)):
        if first and second and not any(_agree(a, b) for a in first for b in second):
            return f"{quoted(first[0].phrase)} became {quoted(second[0].phrase)}"
    return None


def _agree(first: _Verb, second: _Verb) -> bool:
    return first.status == second.status or {first.status, second.status} in _COMPATIBLE


def _verbs(clause: str) -> Iterator[_Verb]:
    text = clause.lower()
    for word in re.finditer(r"\b[a-z]+\b", text):
        if word[0] in FUNCTION_WORDS or re.fullmatch(_ASIDE, word[0] + " "):
            continue
        window = text, max(0, word.start() - _LONGEST_LEAD), word.start()
        lead = _LEADS.search(*window)
        status = lead.lastgroup if lead else None
        if status == "present" and word[0].endswith("ing"):
            status = "ongoing"
        elif status in (None, "done", "past") and is_past(word[0]):
            status = None if _ADJECTIVE_LEAD.search(*window) else "done"
        elif status == "done":
            status = None
        if status:
            yield _Verb(stem(word[0]), status, clause[(lead or word).start() : word.end()])


def _same_verbs(before: Clauses, after: Clauses) -> Pairs:
    uses: defaultdict[str, tuple[list[_Verb], list[_Verb]]] = defaultdict(lambda: ([], []))
    for side, found in enumerate((before, after)):
        for verb in (verb for verbs in found.values() for verb in verbs):
            uses[verb.stem][side].append(verb)
    return iter(uses.values())


def _same_clauses(before: Clauses, after: Clauses) -> Pairs:
    """Clauses that are each other's closest, where one says that a thing was done."""
    for first, second in counterparts(before, after):
        if any(verb.status == "done" for verb in before[first] + after[second]):
            yield before[first], after[second]
