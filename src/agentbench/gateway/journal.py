"""The calls of one run, and what is worked out from them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from agentbench.cassette.format import TOOLS, Call, Request, Response
from agentbench.compare.ids import UUID
from agentbench.gateway.capture import steps_of
from agentbench.gateway.contract import Traffic
from agentbench.gateway.prices import Bill, bill_for
from agentbench.gateway.secrets import Vault
from agentbench.protocols import recognise
from agentbench.protocols.recognition import PROVIDERS, protocol_of, results_in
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
    bill: Bill | None
    arrival: Arrival
    live: bool

    @cached_property
    def is_model_call(self) -> bool:
        return protocol_of(self.call.request) is not None


class Journal:
    def __init__(self, prices: Mapping[str, Price], model: str | None) -> None:
        """`model` is the one that --model puts in live requests."""
        self.entries: list[Entry] = []
        self.turn = 1
        self._prices, self._model = prices, model
        self._arrivals = 0
        self._origin: float | None = None  # of the timeline, in ms

    @property
    def model_calls(self) -> int:
        return sum(entry.is_model_call for entry in self.entries)

    def arrival(self) -> Arrival:
        self._arrivals += 1
        return Arrival(self.turn, self._arrivals, self._elapsed_ms())

    def add_live(self, request: Request, response: Response, arrival: Arrival) -> Bill | None:
        latency = max(0, round(self._elapsed_ms() - arrival.start_ms))
        call = Call(request=request, response=response, latency_ms=latency)
        if bill := bill_for(call, self._prices, self._model):
            tokens = bill.input_tokens, bill.output_tokens
            call = call.model_copy(update={"cost_usd": bill.cost_usd, "tokens": tokens})
        self.entries.append(Entry(call, bill, arrival, live=True))
        return bill

    def add_replayed(self, call: Call, rank: int) -> None:
        arrival = self.arrival()._replace(rank=rank)
        self.entries.append(Entry(call, bill_for(call, self._prices), arrival, live=False))

    def in_order(self) -> list[Entry]:
        """Concurrent requests arrive in any order, so replayed ones keep the cassette's."""
        return sorted(self.entries, key=lambda e: (e.arrival.turn, e.live, e.arrival.rank))

    def replayed_calls(self) -> list[Call]:
        return [entry.call for entry in self.entries if not entry.live]

    def final_errors(self) -> list[Call]:
        """Model calls that a provider rejected, with no later one in their turn to make it good."""
        last = {e.arrival.turn: e.call for e in self.in_order() if e.is_model_call}
        return [call for call in last.values() if not call.response.ok]

    def uuids_from_results(self) -> list[str]:
        """Those that first appear in a tool's result count as volatile until a run confirms."""
        seen: set[str] = set()
        found: list[str] = []
        for entry in self.in_order():
            body = entry.call.request.body
            in_results = strings_in([result for _, result in results_in(body)])
            seen.update(_uuids(list(set(strings_in(body)).difference(in_results))))
            found += [uuid for uuid in dict.fromkeys(_uuids(in_results)) if uuid not in seen]
            seen.update(found, _uuids(entry.call.response.body))
        return found

    def summed_up(self, traffic: Traffic, vault: Vault) -> Traffic:
        entries = self.in_order()
        bills = [entry.bill for entry in entries if entry.bill]
        live = [entry for entry in entries if entry.live]
        models = [e.bill.model for e in entries if e.bill and e.bill.model and e.is_model_call]
        tools = (
            e.call.request.path for e in entries if not e.live and e.call.request.service == TOOLS
        )
        unpriced = (bill.model or "unnamed" for bill in bills if bill.cost_usd is None)
        requests = [entry.call.request for entry in entries]
        asked = (recognise(r.method, r.path, r.body, to_provider=True) for r in requests)
        unread = (e.call.request for e in entries if not e.bill and e.call.request.service != TOOLS)
        return replace(
            traffic,
            offered_tools=tuple(dict.fromkeys(name for r in asked if r for name in r.tools)),
            unread_posts=tuple(
                dict.fromkeys(f"POST {r.service}{r.path}" for r in unread if r.method == "POST")
            ),
            usage=Usage(
                model_calls=self.model_calls,
                input_tokens=sum(bill.input_tokens for bill in bills),
                output_tokens=sum(bill.output_tokens for bill in bills),
                cost_usd=_cost(entries),
                latency_ms=sum(entry.call.latency_ms for entry in entries),
            ),
            model=max(dict.fromkeys(models), key=models.count, default=None),
            steps=steps_of([(e.arrival.turn, e.call) for e in entries], vault.reveal),
            timeline=_timeline(self.entries),
            possible_model_calls=sum(
                e.is_model_call or e.call.request.service not in (TOOLS, *PROVIDERS)
                for e in entries
            ),
            replayed_tools=tuple(dict.fromkeys(tools)),
            source="live" if live else "replayed" if entries else "none",
            spent_usd=_cost(live),
            unpriced=tuple(dict.fromkeys(unpriced)),
        )

    def _elapsed_ms(self) -> float:
        now = time.perf_counter() * 1000
        self._origin = self._origin or now
        return now - self._origin


def _cost(entries: Sequence[Entry]) -> float | None:
    costs = [entry.bill.cost_usd for entry in entries if entry.bill]
    known = [cost for cost in costs if cost is not None]
    return round(sum(known, 0.0), 9) if len(known) == len(costs) else None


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
