"""Plays one cassette: finds the recorded call for each request, and its response for this run."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from agentbench.cassette import placeholders
from agentbench.cassette.explain import explain
from agentbench.cassette.format import TOOLS, Call, Cassette, Request, Response
from agentbench.cassette.miss import Cause
from agentbench.cassette.swaps import swapped, swaps_from
from agentbench.compare import paths, values
from agentbench.compare.moments import Clock
from agentbench.compare.volatile import Matcher, Run
from agentbench.trace.redaction import map_strings, strings_in


class Playback:
    """Requests may come in any order. Each recorded call answers one, the earliest first.

    With `discover`, any id may differ from the recording's, and those that do are the evidence.
    """

    def __init__(
        self,
        cassette: Cassette,
        *,
        masks: Collection[str] = (),
        ignore: Collection[str] = (),
        discover: bool = False,
    ) -> None:
        self.cassette = cassette
        self.unplayed = dict(enumerate(cassette.calls))
        self._ignore = ignore
        old = Run(None if discover else set(cassette.volatile), cassette.clock, lambda: self._text)
        self._matcher = Matcher(old, Run(None, None), masks)
        self._swaps: dict[str, str] = {}
        self._credentials: dict[str, str] = {}  # the recording's placeholders -> this run's
        # Each request repeats the last one's messages, whose noise need not be sifted again.
        self._accepted: dict[int, tuple[Any, Any]] = {}

    @property
    def fresh_ids(self) -> dict[str, str]:
        """The recording's ids that differed, each with this run's."""
        return self._matcher.paired

    def play(self, request: Request, clock: Clock) -> tuple[int, Response] | None:
        """The index of the call that `request` matches, and its response in this run's terms."""
        self._matcher.new = Run(None, clock, lambda: _text_of(request))
        body = self._compared(request)
        for index, call in self.unplayed.items():
            if self._matches(call.request, request, body):
                del self.unplayed[index]
                self._swaps |= swaps_from(self._matcher.ignored, self.cassette.clock, clock)
                self._matcher.ignored.clear()
                return index, self._for_this_run(call.response, request)
        return None

    def causes(self, request: Request) -> tuple[Cause, ...]:
        """Why `request`, which `play` has just refused, is not in the cassette."""
        new = _parts(request, self._compared(request))
        if self._credentials:
            new = _renamed(new, self._credentials)
        recorded = [call.request for call in self.unplayed.values()]
        with self._matcher.attempt():
            return explain(
                _with_parts(request, new),
                [old.model_copy(update={"body": self._compared(old)}) for old in recorded],
                [call.response.body for call in self.cassette.calls],
                self._matcher,
            )

    def trimmed(self) -> Cassette:
        """The cassette less the calls that were not played."""
        calls = [c for index, c in enumerate(self.cassette.calls) if index not in self.unplayed]
        text = "\0".join(_distinct_strings(calls))
        volatile = tuple(token for token in self.cassette.volatile if token in text)
        return self.cassette.model_copy(update={"calls": tuple(calls), "volatile": volatile})

    @cached_property
    def _text(self) -> str:
        return "\0".join(_distinct_strings(self.cassette.calls))

    def _compared(self, request: Request) -> Any:
        if not self._ignore or request.service == TOOLS:
            return request.body
        return paths.without(request.body, self._ignore)

    def _matches(self, recorded: Request, request: Request, body: Any) -> bool:
        kinds = ((r.service, r.method, r.encoding) for r in (recorded, request))
        if len(set(kinds)) > 1:
            return False
        old, new = _parts(recorded, self._compared(recorded)), _parts(request, body)
        if not _same_outline(old["body"], body):
            return False
        spelled = repr(new)
        credentials: dict[str, str] | None = self._credentials
        if "<REDACTED:" in spelled:
            before, after = placeholders.numbered_in(old), placeholders.numbered_in(new)
            credentials = placeholders.pair(before, after, self._credentials)
            new = _renamed(new, credentials or {})
        # `==` alone takes 1 for true.
        if credentials is None or not (
            (old == new and repr(old) == spelled) or self._alike(old, new)
        ):
            return False
        self._credentials = credentials
        return True

    def _alike(self, old: dict[str, Any], new: dict[str, Any]) -> bool:
        accepted = {}
        with self._matcher.attempt() as keep:
            for before, after in _pieces(old, new):
                known = self._accepted.get(id(before))
                if known and known[1] == after and repr(known[1]) == repr(after):
                    continue
                if not values.same(before, after, self._matcher):
                    return False
                # Holding `before` keeps its id from being used again.
                accepted[id(before)] = before, after
            keep()
        self._accepted |= accepted
        return True

    def _for_this_run(self, response: Response, request: Request) -> Response:
        if response.encoding == "base64":
            return response
        body, text = response.body, "\0".join([*strings_in(response.body), repr(response.body)])
        swaps = {old: new for old, new in self._swaps.items() if old in text}
        if swaps:
            # The recording's day is a constant if this run's request names it as well.
            held = _text_of(request)
            swaps = {o: n for o, n in swaps.items() if o in self.fresh_ids or o not in held}
        for match in placeholders.NUMBERED.finditer(text):
            swaps[match[0]] = self._credentials.get(match[0]) or placeholders.stand_in(
                *match.groups()
            )
        return response.model_copy(update={"body": swapped(body, swaps)}) if swaps else response


def _parts(request: Request, body: Any) -> dict[str, Any]:
    return {"path": request.path, "query": request.query, "body": body}


def _with_parts(request: Request, parts: dict[str, Any]) -> Request:
    return request.model_copy(update=parts)


def _text_of(request: Request) -> str:
    return "\0".join(strings_in(_parts(request, request.body)))


def _renamed(parts: dict[str, Any], credentials: dict[str, str]) -> Any:
    """This run's request with the recording's placeholders."""
    names = {new: old for old, new in credentials.items() if old != new}
    if not names:
        return parts
    pattern = placeholders.NUMBERED
    return map_strings(parts, lambda text: pattern.sub(lambda m: names.get(m[0], m[0]), text))


def _same_outline(old: Any, new: Any) -> bool:
    """A quick test that most calls of a conversation fail, since each is longer than the last."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return True
    return len(old) == len(new) and all(
        len(value) == len(new[key])
        for key, value in old.items()
        if isinstance(value, list) and isinstance(new.get(key), list)
    )


def _pieces(old: Any, new: Any, levels: int = 3) -> Iterator[tuple[Any, Any]]:
    """Two requests cut side by side, down to their messages."""
    if levels and isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key, value in old.items():
            yield from _pieces(value, new[key], levels - 1)
    elif levels and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        yield from zip(old, new, strict=True)
    else:
        yield old, new


def _distinct_strings(calls: Collection[Call]) -> set[str]:
    pieces: dict[int, Any] = {}
    for call in calls:
        parts = _parts(call.request, call.request.body)
        pieces |= {id(piece): piece for piece, _ in _pieces(parts, parts)}
    return set(strings_in([*pieces.values(), *(call.response.body for call in calls)]))
