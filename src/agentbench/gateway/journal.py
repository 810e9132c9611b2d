"""The calls of one run, and what is worked out from them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from agentbench.cassette.format import TOOLS, Call
from agentbench.compare.ids import UUID
from agentbench.gateway.capture import steps_of
from agentbench.gateway.contract import Traffic
from agentbench.gateway.prices import Bill, bill_for
from agentbench.gateway.secrets import Secrets
from agentbench.gateway.spending import Spending
from agentbench.protocols import ModelRequest
from agentbench.providers import PROVIDERS
from agentbench.registry.tables.replay import Price
from agentbench.review.result import Span, Usage
from agentbench.trace.redaction import strings_in


class Arrival(NamedTuple):
    turn: int
    rank: int  # in the order of arrival; for a replayed call, its place in the cassette
    start_ms: float


@dataclass(frozen=True)
class Entry:
    call: Call  # with credentials hidden
    model_call: ModelRequest | None
    bill: Bill | None
    arrival: Arrival
    live: bool

    @property
    def answer(self) -> Any:
        """The body of the response, if the agent got it and it is no error."""
        call = self.call
        return call.response.content if call.response.ok and not call.abandoned else None


class Journal:
    def __init__(self, prices: Mapping[str, Price], model: str | None, spending: Spending) -> None:
        """`model` is the one that --model puts in live requests."""
        self.entries: list[Entry] = []
        self.turn = 1
        self._prices, self._model, self._spending = prices, model, spending
        self._paid: list[Bill] = []
        self._arrivals = 0
        self._origin: float | None = None  # of the timeline, in ms
        self._pauses, self._paused_at = 0, 0.0

    @property
    def model_calls(self) -> int:
        return sum(entry.model_call is not None for entry in self.entries)

    def arrival(self) -> Arrival:
        self._arrivals += 1
        return Arrival(self.turn, self._arrivals, self._elapsed_ms())

    def ms_since(self, arrival: Arrival) -> int:
        return max(0, round(self._elapsed_ms() - arrival.start_ms))

    @contextmanager
    def off_the_timeline(self) -> Iterator[None]:
        self._paused_at = self._elapsed_ms()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            self._origin = time.perf_counter() * 1000 - self._paused_at

    def add_live(
        self, call: Call, model_call: ModelRequest | None, arrival: Arrival, *, paid: bool = False
    ) -> None:
        """A sample that takes the place of an answer is `paid` already."""
        if bill := self._bill(call, model_call, self._model):
            tokens = bill.input_tokens, bill.output_tokens
            call = call.model_copy(update={"cost_usd": bill.cost_usd, "tokens": tokens})
        self.entries.append(Entry(call, model_call, bill, arrival, live=True))
        if not paid:
            self._pay(bill)

    def add_replayed(self, call: Call, model_call: ModelRequest | None, rank: int) -> None:
        arrival = self.arrival()._replace(rank=rank)
        bill = self._bill(call, model_call, None)
        self.entries.append(Entry(call, model_call, bill, arrival, live=False))

    def add_unused(self, call: Call, model_call: ModelRequest | None) -> None:
        """An answer that was paid for, and that the agent did not get."""
        self._pay(self._bill(call, model_call, self._model))

    def add_sample(self, call: Call, model_call: ModelRequest) -> float | None:
        """Its cost, which counts towards --max-cost but is not this run's."""
        bill = self._bill(call, model_call, None)
        assert bill
        self._spending.add(bill)
        return bill.cost_usd

    def in_order(self) -> list[Entry]:
        """Concurrent requests arrive in any order, so replayed ones keep the cassette's."""
        return sorted(self.entries, key=lambda e: (e.arrival.turn, e.live, e.arrival.rank))

    def final_errors(self) -> list[Call]:
        """Model calls that a provider rejected, with no later one in their turn to make it good."""
        answered = (e for e in self.in_order() if e.model_call and not e.call.abandoned)
        last = {entry.arrival.turn: entry.call for entry in answered}
        return [call for call in last.values() if not call.response.ok]

    def uuids_from_results(self) -> list[str]:
        """Those that first appear in a tool's result count as volatile until a run confirms."""
        seen: set[str] = set()
        found: list[str] = []
        for entry in self.in_order():
            results = entry.model_call.results() if entry.model_call else ()
            in_results = strings_in([result for _, result in results])
            seen.update(
                _uuids(list(set(strings_in(entry.call.request.body)).difference(in_results)))
            )
            found += [uuid for uuid in dict.fromkeys(_uuids(in_results)) if uuid not in seen]
            seen.update(found, _uuids(entry.call.response.body))
        return found

    def summed_up(self, traffic: Traffic, secrets: Secrets) -> Traffic:
        entries = self.in_order()
        bills = [entry.bill for entry in entries if entry.bill]
        model_calls = [entry for entry in entries if entry.model_call]
        answered = [e for e in model_calls if e.answer]
        models = [entry.bill.model for entry in answered if entry.bill and entry.bill.model]
        offered = (name for e in entries if e.model_call for name in e.model_call.tools)
        others = [e for e in entries if not e.bill and e.call.request.service != TOOLS]
        unread = (e.call.request for e in others if e.call.request.method == "POST")
        tools = (
            e.call.request.path for e in entries if not e.live and e.call.request.service == TOOLS
        )
        unpriced = (bill.model or "unnamed" for bill in bills if bill.cost_usd is None)
        live = any(entry.live for entry in entries)
        return replace(
            traffic,
            usage=Usage(
                model_calls=len(model_calls),
                input_tokens=sum(bill.input_tokens for bill in bills),
                output_tokens=sum(bill.output_tokens for bill in bills),
                cost_usd=_cost(bills),
                latency_ms=sum(e.call.latency_ms for e in entries if not e.call.abandoned),
            ),
            model=max(dict.fromkeys(models), key=models.count, default=None),
            steps=steps_of(
                [(e.arrival.turn, e.model_call, e.answer) for e in entries if e.model_call],
                secrets.reveal,
            ),
            timeline=_timeline(self.entries),
            possible_model_calls=len(model_calls)
            + sum(entry.call.request.service not in PROVIDERS for entry in others),
            offered_tools=tuple(dict.fromkeys(offered)),
            unread_posts=tuple(dict.fromkeys(f"POST {r.service}{r.path}" for r in unread)),
            uncounted_calls=sum(
                not (e.bill and e.bill.input_tokens + e.bill.output_tokens) for e in answered
            ),
            replayed_tools=tuple(dict.fromkeys(tools)),
            source="live" if live else "replayed" if entries else "none",
            spent_usd=_cost(self._paid),
            unpriced=tuple(dict.fromkeys(unpriced)),
        )

    def _bill(self, call: Call, model_call: ModelRequest | None, model: str | None) -> Bill | None:
        if call.response.encoding == "text":
            response = call.response.model_copy(update={"body": call.response.content})
            call = call.model_copy(update={"response": response})
        provider = call.request.service if call.request.service in PROVIDERS else None
        return bill_for(call, self._prices, model, asked=model_call, provider=provider)

    def _pay(self, bill: Bill | None) -> None:
        if bill:
            self._paid.append(bill)
            self._spending.add(bill)

    def _elapsed_ms(self) -> float:
        now = time.perf_counter() * 1000
        self._origin = self._origin or now
        return self._paused_at if self._pauses else now - self._origin


def _cost(bills: Sequence[Bill]) -> float | None:
    known = [bill.cost_usd for bill in bills if bill.cost_usd is not None]
    return round(sum(known, 0.0), 9) if len(known) == len(bills) else None


def _timeline(entries: Sequence[Entry]) -> tuple[Span, ...]:
    """A replayed call is drawn as long as it took when recorded, and pushes the later ones on."""
    spans, saved = [], 0
    for entry in sorted(entries, key=lambda entry: entry.arrival.start_ms):
        request, latency = entry.call.request, entry.call.latency_ms
        name = request.path if request.service == TOOLS else request.target
        spans.append(
            Span(
                kind="model" if entry.bill else "tool",
                name=(entry.bill and entry.bill.model) or name,
                turn=entry.arrival.turn,
                start_ms=round(entry.arrival.start_ms + saved, 1),
                duration_ms=latency,
                live=entry.live,
            )
        )
        saved += 0 if entry.live else latency
    return tuple(spans)


def _uuids(value: Any) -> list[str]:
    texts = (text for text in strings_in(value) if text.count("-") >= 4)
    return [uuid for text in texts for uuid in UUID.findall(text)]
