"""A word diff of two texts, cut around what changed."""

import re
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from agentbench.report.text import visible


class Piece(NamedTuple):
    text: str
    changed: bool = False


_WORD = re.compile(r"[$€£¥]?\d+(?:[.,:]\d+)*\b|[^\W\u2e80-\u9fff]+(?:['’]\w+)?|\s+|.", re.DOTALL)
# From the first change on. Aligning words is quadratic, and no more than this is ever shown.
_MOST_CHARACTERS = 20_000
_CONTEXT = 48


def word_diff(old: str, new: str, limit: int = 400) -> tuple[list[Piece], list[Piece]]:
    """Each text on one line of about `limit` characters, the first change always among them.

    Texts that share little are not marked word by word, which would only add noise.
    """
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    parting = Prefix.similarity(old, new)
    start = max(0, parting - 4 * _CONTEXT)
    shared_end = max(0, Postfix.similarity(old[parting:], new[parting:]) - 4 * _CONTEXT)
    old_end, new_end = (min(len(t) - shared_end, start + _MOST_CHARACTERS) for t in (old, new))
    before, after = _pieces(old[start:old_end], new[start:new_end])
    return (
        _cut(before, limit, lead=start > 0, trail=len(old) > old_end),
        _cut(after, limit, lead=start > 0, trail=len(new) > new_end),
    )


def changed_words(old: str, new: str) -> tuple[tuple[str, ...], ...]:
    """What an edit took out and put in. Equal for one edit made to different texts."""
    if max(len(old), len(new)) <= _MOST_CHARACTERS:
        sides = tuple(tuple(p.text for p in side if p.changed) for side in _pieces(old, new))
        if any(map(any, sides)):
            return sides
    return (old,), (new,)


def _pieces(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    first, second = _WORD.findall(old), _WORD.findall(new)
    before: list[Piece] = []
    after: list[Piece] = []
    shared = 0
    blocks = Levenshtein.opcodes(first, second).as_list()
    for index, (tag, i, i_end, j, j_end) in enumerate(blocks):
        taken, put = "".join(first[i:i_end]), "".join(second[j:j_end])
        # A lone space between two changed words belongs to the change.
        changed = tag != "equal" or (taken == " " and 0 < index < len(blocks) - 1)
        shared += 0 if changed else len(taken)
        for pieces, text in ((before, taken), (after, put)):
            if pieces and pieces[-1].changed == changed:
                text = pieces.pop().text + text
            pieces.append(Piece(text, changed))
    if shared * 2 < min(len(old), len(new)) or not shared:
        return _rewritten(before), _rewritten(after)
    return before, after


def _rewritten(pieces: list[Piece]) -> list[Piece]:
    """Unmarked, with an empty change where the texts part, so that the cut is made there."""
    lead = pieces[:1] if pieces and not pieces[0].changed else []
    return [*lead, Piece("", True), Piece("".join(piece.text for piece in pieces[len(lead) :]))]


def _cut(pieces: list[Piece], limit: int, *, lead: bool, trail: bool) -> list[Piece]:
    long = sum(len(piece.text) for piece in pieces) > min(limit, 3 * _CONTEXT)
    marked = any(piece.changed and piece.text for piece in pieces) or len(pieces) > 3
    context = min(_CONTEXT, limit // 4)
    kept: list[Piece] = [Piece("…")] if lead else []
    room = limit
    for index, (text, changed) in enumerate(pieces):
        if long and not changed and len(text) > context:
            head, tail = _to_word(text[:context]), _from_word(text[-context:])
            if index == 0:
                text, kept = "…" + tail, []
            elif index == len(pieces) - 1:
                text, trail = (head, True) if marked else (text, trail)
            elif len(text) > 2 * context + 8:
                text = f"{head} … {tail}"
        if len(text) > room:
            text, trail = _to_word(text[:room]), True
            room = 0
        if text:
            kept.append(Piece(_on_one_line(text, changed), changed))
        room -= len(text)
        if room <= 0:
            trail = trail or index < len(pieces) - 1
            break
    return [*kept, Piece("…")] if trail else kept


def _to_word(text: str) -> str:
    head = text.rpartition(" ")[0]
    return head if len(head) * 2 > len(text) else text


def _from_word(text: str) -> str:
    tail = text.partition(" ")[2]
    return tail if len(tail) * 2 > len(text) else text


def _on_one_line(text: str, changed: bool) -> str:
    text = visible(text).replace("\t", "\\t")
    return text.replace("\n", "↵") if changed else re.sub(r"\s*\n\s*", " ↵ ", text)
