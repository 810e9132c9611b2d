"""Explains a miss as the differences from the nearest recorded request."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rapidfuzz.distance import Postfix, Prefix

from agentbench.cassette.format import TOOLS, Request
from agentbench.cassette.miss import Cause, Subject
from agentbench.cassette.swaps import swapped
from agentbench.compare import moments
from agentbench.compare.paths import Location, spell
from agentbench.compare.values import ABSENT, Change, changes, same
from agentbench.compare.volatile import Matcher
from agentbench.files import unwrapped
from agentbench.protocols.recognition import (
    answered_call,
    calls_in,
    history_key,
    objects,
    protocol_of,
)

_MOST_CAUSES = 10
_MOST_CANDIDATES = 8
_MOST_CHARACTERS = 20_000
_CONTEXT = 200
_SYSTEM_ROLES = ("system", "developer")
_SYSTEM_KEYS = ("system", "instructions")


def explain(
    request: Request, unplayed: Sequence[Request], responses: Sequence[Any], matcher: Matcher
) -> tuple[Cause, ...]:
    """`responses` name the tools whose results a request carries without their calls."""
    if request.service == TOOLS:
        candidates = [old for old in unplayed if (old.service, old.path) == (TOOLS, request.path)]
        if not candidates:
            return (Cause(subject="tool_call", name=request.path, after=_text(request.body)),)
    else:
        candidates = [old for old in unplayed if _same_endpoint(old, request)]
    found = []
    for old in sorted(candidates, key=lambda old: _gap(old, request))[:_MOST_CANDIDATES]:
        with matcher.attempt():
            causes = _Explainer(matcher, responses).causes(old, request)
            found.append(tuple(dict.fromkeys(islice(causes, _MOST_CAUSES))))
    if nearest := min(filter(None, found), key=_distance, default=None):
        return nearest
    other = next((old for old in unplayed if old.service != TOOLS), None)
    if other and not candidates:
        before, after = (f"{r.target} ({r.service})" for r in (other, request))
        return (Cause(subject="request", name=request.target, before=before, after=after),)
    return (Cause(subject="request", name=request.target),)


def _same_endpoint(old: Request, new: Request) -> bool:
    if (old.service, old.method) != (new.service, new.method):
        return False
    # An id or an Azure deployment may be part of the path.
    return protocol_of(old) == protocol_of(new) and old.path.count("/") == new.path.count("/")


def _gap(old: Request, new: Request) -> tuple[bool, int]:
    return old.path != new.path, abs(len(_history(old.body)) - len(_history(new.body)))


def _distance(causes: tuple[Cause, ...]) -> tuple[int, int]:
    """A later request of the same conversation differs by whole messages, so those count most."""
    return sum(cause.subject in ("message", "request") for cause in causes), len(causes)


class _Explainer:
    def __init__(self, matcher: Matcher, responses: Sequence[Any]) -> None:
        self._matcher = matcher
        self._tools = dict(calls_in(list(responses)))

    def causes(self, old: Request, new: Request) -> Iterator[Cause]:
        if new.service == TOOLS:
            yield from self._within("tool_call", new.path, old.body, new.body)
            return
        if not same(old.path, new.path, self._matcher):
            yield Cause(subject="request", name=new.target, before=old.target, after=new.target)
        for name in old.query | new.query:
            before, after = (
                ",".join(r.query[name]) if name in r.query else ABSENT for r in (old, new)
            )
            yield from self._within("parameter", name, before, after)
        named = self._model_call(old.body, new.body) if protocol_of(new) else ()
        if causes := list(islice(named, _MOST_CAUSES)):
            yield from causes
        elif isinstance(old.body, dict) and isinstance(new.body, dict):
            yield from self._parameters(old.body, new.body, ())
        else:
            yield from self._within("parameter", "body", old.body, new.body)

    def _model_call(self, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Cause]:
        yield from self._within("model", None, old.get("model", ABSENT), new.get("model", ABSENT))
        prompts = list(self._within("system_prompt", None, _system(old), _system(new)))
        yield from prompts
        yield from self._schemas(_tools(old), _tools(new))
        explained = ("model", "tools", history_key(new), *(_SYSTEM_KEYS if prompts else ()))
        yield from self._parameters(old, new, explained)
        before, after = _history(old), _history(new)
        if prompts:
            before, after = (
                [m for m in h if m.get("role") not in _SYSTEM_ROLES] for h in (before, after)
            )
        for change in changes(before, after, self._matcher):
            removed = change.new is ABSENT and len(change.location) == 1
            yield from self._message(change, before if removed else after)

    def _schemas(self, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Cause]:
        for name in old | new:
            yield from self._within(
                "tool_schema", name, old.get(name, ABSENT), new.get(name, ABSENT)
            )
        if old.keys() == new.keys() and list(old) != list(new):
            yield Cause(
                subject="parameter", name="tools", before=", ".join(old), after=", ".join(new)
            )

    def _parameters(
        self, old: dict[str, Any], new: dict[str, Any], explained: tuple[str, ...]
    ) -> Iterator[Cause]:
        for key in old | new:
            if key not in explained:
                yield from self._within(
                    "parameter", key, old.get(key, ABSENT), new.get(key, ABSENT)
                )

    def _message(self, change: Change, history: list[dict[str, Any]]) -> Iterator[Cause]:
        index, *rest = change.location
        position = int(index)
        item, at = history[position], tuple(rest)
        role = str(item.get("role") or item.get("type"))
        blocks = item.get("content")
        if len(at) > 2 and at[0] == "content" and isinstance(blocks, list):
            item, at = blocks[int(at[1])], at[2:]
        if at[:1] in (("content",), ("output",)):
            at = at[1:]
        if at in (("text",), (0, "text")):
            at = ()
        call = answered_call(item) if isinstance(item, dict) else None
        if call is None:
            yield self._cause("message", role, Change(at, change.old, change.new))
            return
        # Ids are not always unique, so the latest call before the result is the one it answers.
        name = (self._tools | dict(calls_in(history[:position]))).get(call)
        parsed = unwrapped(change.old), unwrapped(change.new)
        inner = []
        if type(parsed[0]) is type(parsed[1]):
            inner = list(islice(self._within("tool_result", name, *parsed, at), _MOST_CAUSES))
        yield from inner or [self._cause("tool_result", name, Change(at, change.old, change.new))]

    def _within(
        self, subject: Subject, name: str | None, old: Any, new: Any, at: Location = ()
    ) -> Iterator[Cause]:
        for change in changes(old, new, self._matcher, at):
            yield self._cause(subject, name, change)

    def _cause(self, subject: Subject, name: str | None, change: Change) -> Cause:
        old, new = change.old, change.new
        before: str | None
        after: str | None
        if isinstance(old, str) and isinstance(new, str):
            before, after = _around_change(*self._without_noise(old, new))
        else:
            # Beside another type, a string needs its quotes: "1" is not 1.
            spelled = _text if old is ABSENT or new is ABSENT else _json
            before, after = (
                None if v is ABSENT else spelled(v)[:_MOST_CHARACTERS] for v in (old, new)
            )
        path = spell(change.location) if change.location else None
        return Cause(subject=subject, name=name, path=path, before=before, after=after)

    def _without_noise(self, old: str, new: str) -> tuple[str, str]:
        """Each case has its own times and ids, which would keep equal causes apart."""
        old, new = self._matcher.harmonise(old, new)
        clock = self._matcher.old.clock
        names = dict.fromkeys(self._matcher.paired, "<id>")
        for moment in moments.find(old, clock) if clock else ():
            if moment.own_time or moment.own_day:
                names[moment.text] = "<now>" if moment.own_time else "<today>"
        common = {value: name for value, name in names.items() if value in old and value in new}
        return (swapped(old, common), swapped(new, common)) if common else (old, new)


def _history(body: Any) -> list[dict[str, Any]]:
    history = body.get(history_key(body)) if isinstance(body, dict) else None
    return [{"role": "user", "content": history}] if isinstance(history, str) else objects(history)


def _system(body: dict[str, Any]) -> Any:
    parts = [body[key] for key in _SYSTEM_KEYS if body.get(key)]
    parts += [m.get("content") for m in _history(body) if m.get("role") in _SYSTEM_ROLES]
    texts = (
        part if isinstance(part, str) else "\n".join(str(b.get("text")) for b in objects(part))
        for part in parts
    )
    return "\n\n".join(texts) if parts else ABSENT


def _tools(body: dict[str, Any]) -> dict[str, Any]:
    schemas = (objects([tool.get("function"), tool])[0] for tool in objects(body.get("tools")))
    return {str(schema.get("name") or schema.get("type")): schema for schema in schemas}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def _around_change(old: str, new: str) -> tuple[str, str]:
    """Both texts, cut to start near their first difference if they are very long."""
    if max(len(old), len(new)) <= _MOST_CHARACTERS:
        return old, new
    start = max(0, Prefix.similarity(old, new) - _CONTEXT)
    tail = max(0, Postfix.similarity(old[start:], new[start:]) - _CONTEXT)
    before, after = (text[start : len(text) - tail][:_MOST_CHARACTERS] for text in (old, new))
    return f"…{before}…", f"…{after}…"
