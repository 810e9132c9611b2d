"""Finds things that traded places, which leaves every word in the reply and can fool the model."""

import re
from collections import defaultdict
from itertools import pairwise
from statistics import median

from agentbench.semantic.amounts import any_of
from agentbench.semantic.reply import Reply, Statement
from agentbench.semantic.words import (
    FUNCTION_WORDS,
    MODALS,
    clauses,
    counterparts,
    is_past,
    likeness,
    quoted,
    stem,
    stems,
    word_set,
    words,
)

_PEOPLE = {"i": "we", "me": "we", "we": "we", "us": "we", "you": "you"}
_BE = ("am", "is", "are", "was", "were", "be", "been", "being")
_WAYS = {way: way for way in ("from", "to", "by", "before", "after", "with", "without")}
_WAYS |= {"into": "to", "including": "with"}
_WAYS |= dict.fromkeys(("except", "except for", "excluding", "apart from"), "without")
_OPPOSED = [{"from", "to"}, {"before", "after"}, {"by", "after"}, {"with", "without"}]
_ARTICLE = r"(?:(?:the|your|my|our|an?) )?"
_DIRECTED = re.compile(
    rf"\b({any_of(_WAYS)}) (?=({_ARTICLE})([$€£]?[\d,.]*\d|[^\s,;]*[^\s,;.:!?)]))",
    re.IGNORECASE | re.ASCII,
)
_CHOICE = re.compile(
    r"(?i)\b(?:n?or|n?either|not?|cannot|never|without|any|one of|other\w*|else|instead|if"
    r"|can|which|option\w*|alternat\w+|cho[io]\w+)\b|/"
)
_OF_A_THING = re.compile(r"\w+ (?:[^a-z]|\w+ )")
_DENIALS = {"no", "not", "cannot", "never", "without"}
_PERSON_DOES = re.compile(
    r"(?<!\bto )\b(I|[Ww]e|[Yy]ou) (?:(?:have|will|not|still|now) )*"
    r"(?:(am|are|was|were|be|been) (?:(?:not|still|now) )*)?([a-z]+)"
)
_COMPARATIVES = word_set("more less fewer later earlier newer older higher lower above below so")
_JOINED = re.compile(rf"\b(\w+),? (and|or) (?={_ARTICLE}(\w+))")


def changed_roles(old: Reply, new: Reply) -> str | None:
    """The same verb with its subject and object exchanged."""
    before, after = _actions(old), _actions(new)
    for (actor, verb, object_), clause in before.items():
        swapped = (object_, verb, actor)
        if swapped in after and swapped not in before and (actor, verb, object_) not in after:
            return f"the roles in {quoted(clause)} are reversed in {quoted(after[swapped])}"
    return None


def _actions(reply: Reply) -> dict[tuple[str, ...], str]:
    """Each verb between its two neighbours, which a passive puts back in the active order."""
    found = {}
    for clause in clauses(reply.prose):
        said = [word for word in words(clause) if not word.endswith("ly")]
        kept = [i for i, word in enumerate(said) if word in _PEOPLE or word not in FUNCTION_WORDS]
        for left, verb, right in zip(kept, kept[1:], kept[2:], strict=False):
            lead, link = said[verb - 1], set(said[verb + 1 : right])
            inflected = is_past(said[verb]) or said[verb].endswith(("s", "ing"))
            if not (inflected or lead in MODALS) or link & {"or", "of", "is", "are"}:
                continue
            if "by" in link:
                left, right = right, left
            elif lead in _BE and is_past(said[verb]):
                continue  # a passive that names no actor
            action = (said[index] for index in (left, verb, right))
            found[tuple(_PEOPLE.get(word) or stem(word) for word in action)] = clause
    return found


def changed_voice(old: Reply, new: Reply) -> str | None:
    """As when "you are owed" became "you owe", or "I reached them" became "they reached me"."""
    before, after = _voices(old), _voices(new)
    for action, first in before.items():
        second = after.get(action, {})
        if len(first) == len(second) == 1 and first.keys() != second.keys():
            return f"{quoted(*first.values())} became {quoted(*second.values())}"
    for ours, theirs in counterparts(clauses(old.prose), clauses(new.prose)):
        if _turned_round(words(ours), words(theirs)) or _turned_round(words(theirs), words(ours)):
            return f"the roles in {quoted(ours)} are reversed in {quoted(theirs)}"
    return None


def _voices(reply: Reply) -> dict[tuple[str, str], dict[bool, str]]:
    """For each person and verb, whether it is passive."""
    found: defaultdict[tuple[str, str], dict[bool, str]] = defaultdict(dict)
    for match in _PERSON_DOES.finditer(reply.prose):
        person, be, verb = match[1].lower(), match[2], match[3]
        if verb not in FUNCTION_WORDS and (not be or is_past(verb)):
            found[_PEOPLE[person], stem(verb)][bool(be)] = match[0]
    return found


def _turned_round(first: list[str], second: list[str]) -> bool:
    others = [word for word in first if word not in FUNCTION_WORDS]
    opening = next((word for word in second if word not in FUNCTION_WORDS), None)
    spoken_to = second[-1] in ("me", "us") and not {"by", "from", "for"} & set(second)
    return first[0] in ("i", "we") and spoken_to and others[-1:] == [opening]


def changed_direction(old: Reply, new: Reply) -> str | None:
    """As when "from Oslo" became "to Oslo", or "to 5%" became "by 5%"."""
    before, after = _directions(old), _directions(new)
    for target, first in before.items():
        second = after.get(target, {})
        ways = {*first, *second}
        # "To pay" and "by paying" are not about a thing.
        thing = all(map(_OF_A_THING.match, [*first.values(), *second.values()]))
        opposed = ways in _OPPOSED or (ways == {"to", "by"} and thing)
        if opposed and len(first) == len(second) == 1:
            return f"{quoted(*first.values())} became {quoted(*second.values())}"
    return None


def _directions(reply: Reply) -> dict[str, dict[str, str]]:
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for way, article, target in _DIRECTED.findall(reply.prose):
        if target.lower() not in FUNCTION_WORDS:
            found[stem(target.lower())][_WAYS[way.casefold()]] = f"{way} {article}{target}"
    return found


def changed_conjunction(old: Reply, new: Reply) -> str | None:
    """As when "a photo and a passport" became "a photo or a passport"."""
    before, after = (set(_JOINED.findall(reply.prose.lower())) for reply in (old, new))
    for left, joint, right in sorted(before - after):
        other = "or" if joint == "and" else "and"
        if (left, other, right) in after - before and not _denied(left, right, old, new):
            return f"{quoted(f'{left} {joint} {right}')} became {quoted(f'{left} {other} {right}')}"
    # A plain list has no "and" to compare.
    for joined, other_reply in ((before, new), (after, old)):
        choices = sorted(
            f"{a} or {b}" for a, joint, b in joined if joint == "or" and b not in _COMPARATIVES
        )
        if choices and not _CHOICE.search(other_reply.prose):
            return f"only one of them gives the choice {quoted(choices[0])}"
    return None


def _denied(left: str, right: str, *replies: Reply) -> bool:
    """In a denial "or" and "and" can agree: no pets or bikes, pets and bikes are not allowed."""
    said = (set(words(line)) for reply in replies for line in reply.prose.split("\n"))
    return any({left, right} <= line and line & _DENIALS for line in said)


def changed_order(old: Reply, new: Reply) -> str | None:
    """Steps, numbered or joined by "then", that the other reply gives in another order."""
    for ours, theirs in ((old, new), (new, old)):
        places = _places(theirs)
        own = _places(ours)
        for first, second in pairwise(ours.statements):
            if second.is_step and (first.is_step or first.context == second.context):
                early, late = (
                    [places[word] for word in stems(step.text) if word in places and word in own]
                    for step in (first, second)
                )
                if early and late and median(early) > median(late):
                    return f"{quoted(first.text)} and {quoted(second.text)} changed order"
    return None


def _places(reply: Reply) -> dict[str, int]:
    """Where each word stands, for those that stand in one place only."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for index, word in enumerate(stems(reply.prose)):
        places[word].append(index)
    return {word: found[0] for word, found in places.items() if len(found) == 1}


def changed_subject(old: Reply, new: Reply) -> str | None:
    """A statement that now stands under another heading, or whose "it" is another thing."""
    subjects = list(dict.fromkeys(map(_subject, new.statements)))
    homes: defaultdict[str, set[str]] = defaultdict(set)
    for statement in new.statements:
        homes[statement.text.lower()].add(_subject(statement))
    for statement in old.statements:
        was, now = _subject(statement), homes.get(statement.text.lower())
        if was and now and was not in now and "" not in now:
            rivals = subjects + [other.text for other in new.statements if statement.antecedent]
            best = max(likeness(was, rival) for rival in rivals)
            if best >= 0.6 and all(likeness(was, home) < best for home in now):
                return f"{quoted(statement.text)} moved from {quoted(was)} to {quoted(min(now))}"
    return None


def _subject(statement: Statement) -> str:
    return statement.antecedent or ": ".join(statement.context)
