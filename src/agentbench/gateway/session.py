"""One run of one case: decides for each request whether to replay it, send it on, or refuse it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from agentbench.cassette.conversation import protocol_of
from agentbench.cassette.format import TOOLS, Cassette, Request, Response
from agentbench.compare.moments import Clock
from agentbench.errors import AgentbenchError
from agentbench.files import MAX_FILE_BYTES
from agentbench.gateway import services
from agentbench.gateway.contract import Setup, Traffic
from agentbench.gateway.faults import Faults, describe, is_passing
from agentbench.gateway.journal import Arrival, Journal
from agentbench.gateway.messages import (
    Incoming,
    NoAnswerError,
    Outgoing,
    json_reply,
    read_body,
    read_request,
    refusal,
    write_response,
)
from agentbench.gateway.prices import Spending
from agentbench.gateway.services import Service
from agentbench.gateway.shelf import Shelf
from agentbench.gateway.state import needs_restart
from agentbench.gateway.vault import Vault
from agentbench.review.result import Usage

if TYPE_CHECKING:
    from agentbench.gateway.forward import Client

DEFAULT_MAX_MODEL_CALLS = 100


@dataclass(frozen=True)
class Shared:
    """What the sessions of one gateway have in common."""

    environ: Mapping[str, str]
    providers: Mapping[str, Service]
    model: str | None
    spending: Spending
    client: Callable[[], "Client"]

    @property
    def has_provider(self) -> bool:
        return any(provider.configured for provider in self.providers.values())


class _RefusedError(Exception):
    """The request gets a 400, which clients do not retry. The session has noted why."""


class Session:
    def __init__(
        self, setup: Setup, shared: Shared, token: str, forget: Callable[[], object]
    ) -> None:
        self._model = None if setup.judge else shared.model
        if self._model and setup.mode == "auto":
            setup = replace(setup, mode="live")
        self._setup, self._shared, self._token, self._forget = setup, shared, token, forget
        self._manifest = setup.agent.manifest
        self._shelf = Shelf(setup)
        self._started = setup.started or datetime.now(UTC)
        self._now = self._shelf.now or (setup.now or self._started).replace(microsecond=0)
        self._addresses: dict[str, str] = {}

        self._journal = Journal(self._manifest.prices)
        self._faults = Faults()
        self._tickets: dict[str, tuple[Request, Arrival]] = {}  # replayed tools that are running
        self._handlers: set[asyncio.Task[Any]] = set()
        self._bug: Exception | None = None
        self._live = setup.mode in ("record", "live")
        self._model_calls = 0  # answered or under way
        self._ending: dict[str, Any] = {}  # the fields of Traffic that say why the run is void
        if self._shelf.problem:
            self._faults.add(self._shelf.problem)

    def environment(self, origin: str) -> dict[str, str]:
        """The agent's variables, for a gateway that it finds at `origin`."""
        base = f"{origin}/{self._token}"
        self._addresses["AGENTBENCH_GATEWAY"] = base
        now = self._now.isoformat()
        return services.agent_variables(self._manifest, base) | {"AGENTBENCH_NOW": now}

    def next_turn(self) -> None:
        self._journal.turn += 1

    def fail(self, message: str) -> Outgoing:
        """Refuse a request in a way that the agent cannot hide by catching the error."""
        message = self._vault.hide_text(message)
        self._faults.add(message)
        return refusal(message)

    async def handle(self, incoming: Incoming) -> Outgoing:
        task = asyncio.current_task()
        assert task
        self._handlers.add(task)
        try:
            if incoming.service == TOOLS:
                return self._tool(incoming)
            return await self._exchange(incoming)
        except _RefusedError as error:
            return refusal(str(error))
        except AgentbenchError as error:
            return self.fail(str(error))
        except Exception as error:
            self._bug = error
            return refusal("the gateway failed")
        finally:
            self._handlers.discard(task)

    async def close(self) -> Traffic:
        self._forget()
        if handlers := list(self._handlers):
            for task in handlers:
                task.cancel()
            await asyncio.wait(handlers)
        if self._bug:
            raise self._bug
        cassette = None
        if self._journal.entries:
            for call in self._journal.final_errors():
                self._faults.add(describe(self._services[call.request.service], call.response))
            if not self._faults.first and self._ending.keys() <= {"runaway"}:
                cassette = self._cassette()
        traffic = Traffic(
            usage=Usage(cost_usd=0.0, latency_ms=0),
            now=self._now,
            cassette=cassette,
            miss=self._shelf.miss,
            failure=self._faults.first,
            addresses=self._addresses,
            **self._ending,
        )
        return self._journal.summed_up(traffic, self._vault) if self._journal.entries else traffic

    @cached_property
    def _vault(self) -> Vault:
        keys = services.real_keys(self._manifest, self._shared.environ)
        return Vault(keys, {**self._setup.secrets, **self._addresses})

    @cached_property
    def _services(self) -> dict[str, Service]:
        shared = self._shared
        added = services.upstreams(self._manifest, shared.environ, may_go_live=self._may_run_tools)
        return {**shared.providers, **added}

    @property
    def _may_run_tools(self) -> bool:
        """They need no key, but a run with no provider is meant to have no effects."""
        return self._shared.has_provider or self._setup.mode != "auto"

    def _clock(self) -> Clock:
        return Clock(self._started, max(self._started, datetime.now(self._started.tzinfo)))

    async def _exchange(self, incoming: Incoming) -> Outgoing:
        service = self._services.get(incoming.service)
        if service is None:
            raise AgentbenchError(
                "The agent changed the path of a base URL. Use it as it is given."
            )
        request = read_request(incoming)
        hidden = self._vault.hide_request(request)
        counted = protocol_of(request) is not None
        cap = self._setup.max_model_calls
        if counted and self._model_calls >= (DEFAULT_MAX_MODEL_CALLS if cap is None else cap):
            self._end(f"this case may make only {self._model_calls} model calls", runaway=True)
        self._model_calls += counted
        kept = None
        try:
            kept = self._replayed(hidden, service.configured, service.remedy)
            if kept is None:
                sent = await self._sent(service, incoming, request, hidden)
                if isinstance(sent, Outgoing):
                    return sent
                kept = sent
            return write_response(kept, request)
        finally:
            self._model_calls -= counted and kept is None

    def _replayed(self, request: Request, configured: bool, remedy: str) -> Response | None:
        """The recorded response, or None if the request is to go live."""
        if self._shelf.problem or self._ending.keys() & {"restart", "retry"}:
            raise _RefusedError(self._shelf.problem or "this run is void, and the case runs again")
        may_go_live = configured and self._setup.mode != "replay" and "stale" not in self._ending
        if self._live and may_go_live:
            return None
        if self._setup.mode in ("record", "live"):
            raise AgentbenchError(
                f"The agent calls {request.service}, which is not set up. {remedy}."
            )
        if hit := self._shelf.play(request, self._clock(), len(self._journal.entries) + 1):
            rank, call = hit
            response = self._vault.reveal_response(call.response)
            # Redacted afresh, so that a stand-in gets the number that this run gives it.
            call = call.model_copy(update={"response": self._vault.hide_response(response)})
            self._journal.add_replayed(call, rank)
            return response
        if self._shelf.set_aside and not self._live and not self._ending:
            self._end("the case runs again with another cassette", retry=self._shelf.set_aside)
        if not may_go_live:
            self._end(f"{request.target} is not in the cassette", stale=True, remedy=remedy)
        self._live = True
        return None

    def _end(self, message: str, **fields: Any) -> NoReturn:
        self._ending = fields | self._ending
        raise _RefusedError(message)

    async def _sent(
        self, service: Service, incoming: Incoming, request: Request, hidden: Request
    ) -> Response | Outgoing:
        """The live response once it is in the journal, or an error that is only passed on."""
        refused = service.refusal_of(request)
        if not refused and (service.is_provider or protocol_of(request)):
            refused = self._shared.spending.refusal()
        if refused:
            raise AgentbenchError(refused)
        if needs_restart(incoming, request, self._journal.replayed_calls()):
            self._end(
                "the request needs the provider's state, so the case runs again", restart=True
            )

        # A fault from the outset: the agent may give up waiting, or the case may end first.
        key = repr(hidden)
        self._faults.add(f"{service.label} did not answer in time", key)
        arrival = self._journal.arrival()
        try:
            answer = await self._shared.client().send(
                service, incoming, request, self._vault, self._model
            )
        except NoAnswerError as error:
            message = self._vault.hide_text(f"{service.label} {error}")
            self._faults.add(message, key)
            return refusal(message, 502)
        response = answer.response
        if is_passing(service, request, response):
            self._faults.add(describe(service, self._vault.hide_response(response)), key)
            outgoing = write_response(response, request)
            return replace(outgoing, headers={**outgoing.headers, **answer.retry_headers})
        self._faults.clear(key)
        if bill := self._journal.add_live(hidden, self._vault.hide_response(response), arrival):
            self._shared.spending.add(bill)
        return response

    def _tool(self, incoming: Incoming) -> Outgoing:
        """A driver asks for a replayed tool's result, or reports the result of running it."""
        match incoming.path, read_body(incoming.data)[1]:
            case "/call", {"name": str(name), "arguments": arguments}:
                request = Request(service=TOOLS, path=name, body=arguments)
                request = self._vault.hide_request(request)
                if response := self._replayed(request, self._may_run_tools, "Use --mode record"):
                    return json_reply(
                        {"replayed": True, "result": response.body, "error": not response.ok}
                    )
                arrival = self._journal.arrival()
                self._tickets[str(arrival.rank)] = request, arrival
                return json_reply({"replayed": False, "ticket": str(arrival.rank)})
            case "/result", {"ticket": str(ticket), **outcome} if ticket in self._tickets:
                request, arrival = self._tickets.pop(ticket)
                response = Response(
                    status=500 if outcome.get("error") else 200, body=outcome.get("result")
                )
                self._journal.add_live(request, self._vault.hide_response(response), arrival)
                return json_reply({})
        raise AgentbenchError(
            "A replayed tool's arguments or result are not valid JSON. Make them so."
        )

    def _cassette(self) -> bytes | None:
        if not any(entry.live for entry in self._journal.entries):
            return self._shelf.as_played()
        clock = self._clock()
        data = Cassette(
            recorded_at=clock.start,
            finished_at=clock.end or clock.start,
            now=self._now,
            volatile=tuple(
                dict.fromkeys(self._shelf.fresh_ids() + self._journal.uuids_from_results())
            ),
            calls=tuple(entry.call for entry in self._journal.in_order()),
        ).to_bytes()
        if len(data) <= MAX_FILE_BYTES:
            return data
        self._faults.add(
            f"The cassette is over the limit of {MAX_FILE_BYTES >> 20} MiB. Split the case"
        )
        return None
