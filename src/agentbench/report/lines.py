"""Differences as the lines of a diff, for the terminal and for Markdown."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from agentbench.cassette.miss import Cause
from agentbench.compare.difference import Comparison, Difference, Kind, Side
from agentbench.models import table
from agentbench.report.summary import calls_in
from agentbench.report.text import one_line, plural
from agentbench.report.words import Piece, word_diff

Sign = Literal["-", "+", "!", "@", " "]

_VOLATILE = "<volatile>"
_MOST_NOISE = 200


class Line(NamedTuple):
    """`!` is a move, `@` the start of a turn and a space a remark. No piece holds a newline."""

    sign: Sign
    pieces: list[Piece]

    def plain(self) -> str:
        return "".join(f"«{text}»" if changed else text for text, changed in self.pieces)


def diff_lines(
    differences: Sequence[Difference], inputs: Mapping[int, str], *, most: int, width: int
) -> list[Line]:
    """The first `most` differences by turn, a value taking about `width` characters at most."""
    lines, turn = [], None
    for difference in differences[:most]:
        if difference.recording.turn != turn:
            turn = difference.recording.turn
            asked = f": {one_line(inputs[turn], 72)}" if turn in inputs else ""
            lines.append(_line("@", f"turn {turn}{asked}" if turn else "before the first input"))
        lines += difference_lines(difference, width)
    if len(differences) > most:
        lines.append(_line(" ", f"… and {plural(len(differences) - most, 'more difference')}"))
    return lines


def without_noise(comparison: Comparison) -> list[Difference]:
    """Its differences, with the volatile values in their texts no longer standing out."""
    return [_quieted(difference, comparison.noise) for difference in comparison.differences]


def _quieted(difference: Difference, noise: Sequence[tuple[str, str]]) -> Difference:
    old, new = difference.baseline.value, difference.recording.value
    if not (noise and isinstance(old, str) and isinstance(new, str)):
        return difference
    for before, after in noise[:_MOST_NOISE]:
        # A short value, such as a masked number, may stand in the text for another reason.
        if len(before) >= 6 and before in old and after in new:
            old, new = old.replace(before, _VOLATILE), new.replace(after, _VOLATILE)
    if old == new:
        return difference
    baseline = difference.baseline.model_copy(update={"value": old})
    recording = difference.recording.model_copy(update={"value": new})
    return difference.model_copy(update={"baseline": baseline, "recording": recording})


def difference_lines(difference: Difference, width: int) -> Iterator[Line]:
    old, new, kind = difference.baseline, difference.recording, difference.kind
    tool = one_line(difference.tool or "", 80)
    if calls := calls_in(difference):
        moved = kind in (Kind.STEP_MOVED, Kind.CALL_MOVED)
        sign: Sign = "!" if moved else "+" if new.present else "-"
        said = (new if new.present else old).value.get("content")
        if said and not moved:
            yield _line(sign, f"reply: {one_line(str(said), width // 2)}")
        for call in calls[:20]:
            text = call_text(call, width)
            yield _line(sign, f"{text} moved {_move(old, new)}" if moved else text)
        if len(calls) > 20:
            yield _line(sign, f"… and {plural(len(calls) - 20, 'more call')} in this step")
    elif kind is Kind.ERROR_CHANGED:
        yield _line("-", f"{tool} {outcome_text(old.value, width)}")
        yield _line("+", f"{tool} {outcome_text(new.value, width)}")
    elif difference.path is None:
        label = "user" if kind.startswith("input_") else "reply"
        yield from _pair(f"{label}: ", _text(old, quoted=False), _text(new, quoted=False), width)
    else:
        place = [tool, "result" * (kind is Kind.RESULT_CHANGED), one_line(difference.path, 120)]
        label = " ".join(part for part in place if part not in ("", "$"))
        yield from _pair(f"{label}: ", _text(old, quoted=True), _text(new, quoted=True), width)
    if difference.reason:
        yield _line(" ", f"why: {one_line(difference.reason, width)}")


def cause_lines(cause: Cause, width: int) -> list[Line]:
    return list(_pair("", cause.before, cause.after, width))


def _line(sign: Sign, text: str) -> Line:
    return Line(sign, [Piece(text)])


def _pair(label: str, old: str | None, new: str | None, width: int) -> Iterator[Line]:
    if old is not None and new is not None:
        before, after = word_diff(old, new, width)
        yield Line("-", [Piece(label), *(before or [Piece("(empty)")])])
        yield Line("+", [Piece(label), *(after or [Piece("(empty)")])])
    elif old is not None:
        yield _line("-", label + (one_line(old, width) or "(empty)"))
    elif new is not None:
        yield _line("+", label + (one_line(new, width) or "(empty)"))


def _spelled(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _text(side: Side, *, quoted: bool) -> str | None:
    if not side.present:
        return None
    return side.value if isinstance(side.value, str) and not quoted else _spelled(side.value)


def _arguments(arguments: Any) -> str:
    if not isinstance(arguments, dict):
        return _spelled(arguments)
    return ", ".join(f"{name}={_spelled(value)}" for name, value in arguments.items())


def _move(old: Side, new: Side) -> str:
    if old.step == new.step and old.call != new.call:
        return f"from call {old.call} to call {new.call} of step {new.step}"
    return f"from step {old.step} to step {new.step}"


def call_text(call: Mapping[str, Any], width: int) -> str:
    arguments = one_line(_arguments(call.get("arguments")), width)
    return f"{one_line(str(call.get('name')), 80)}({arguments})"


def outcome_text(call: Any, width: int) -> str:
    call = table(call)
    result = one_line(_spelled(call.get("result")), width)
    return f"{'failed with' if call.get('error') else 'returned'} {result}"
