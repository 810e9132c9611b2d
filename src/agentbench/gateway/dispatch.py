"""Decides for each request of a run whether to replay it, send it on, or refuse it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agentbench.cassette.format import TOOLS, Request, Response
from agentbench.compare.moments import Clock
from agentbench.errors import AgentbenchError
from agentbench.gateway import services
from agentbench.gateway.cassette_set import Shelf
from agentbench.gateway.contract import DEFAULT_MAX_MODEL_CALLS, Setup
from agentbench.gateway.faults import Faults, brief, describe, is_passing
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
from agentbench.gateway.secrets import Vault
from agentbench.gateway.services import Service
from agentbench.gateway.state import needs_restart
from agentbench.protocols.recognition import protocol_of

if TYPE_CHECKING:
    from agentbench.gateway.forward import Client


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
    """The request gets a 400, and the dispatcher has noted why."""


class Dispatcher:
    def __init__(
        self, setup: Setup, shared: Shared, shelf: Shelf, vault: Vault, clock: Callable[[], Clock]
    ) -> None:
        self._model = None if setup.judge else shared.model
        self.journal = Journal(setup.agent.manifest.prices, self._model)
        self.vault = vault
        # As in Traffic.
        self.stale = self.restart = self.runaway = False
        self.remedy: str | None = None
        self.retry: str | None = None

        self._setup, self._shared, self._shelf, self._clock = setup, shared, shelf, clock
        self._faults = Faults()
        self._live = setup.mode in ("record", "live")
        # Tools need no key, but a run with no provider is meant to have no effects.
        self._may_run_tools = self._live or shared.has_provider
        added = services.upstreams(
            setup.agent.manifest, shared.environ, may_go_live=self._may_run_tools
        )
        self._services = {**shared.providers, **added}
        self._model_calls_under_way = 0
        self._running_tools: dict[str, tuple[Request, Arrival]] = {}  # by ticket

    async def answer(self, incoming: Incoming) -> Outgoing:
        try:
            if self._shelf.problem or self.restart or self.retry:
                raise _RefusedError(self._shelf.problem or "this run is void")
            if incoming.service == TOOLS:
                return self._tool(incoming)
            return await self._exchange(incoming)
        except _RefusedError as error:
            return refusal(str(error))
        except AgentbenchError as error:
            return self.fail(str(error))

    def fail(self, message: str) -> Outgoing:
        message = self.vault.hide_text(message)
        self._faults.add(message)
        return refusal(message)

    def failure(self) -> str | None:
        """The first failure that nothing made good. For when the run has ended."""
        for call in self.journal.final_errors():
            self._faults.add(describe(self._services[call.request.service], call.response))
        return self._faults.first

    async def _exchange(self, incoming: Incoming) -> Outgoing:
        service = self._services.get(incoming.service)
        if service is None:
            raise AgentbenchError("The agent cut the path off a base URL. Use the URL as given.")
        request = read_request(incoming)
        hidden = self.vault.hide_request(request)
        is_model_call = protocol_of(request) is not None
        if is_model_call:
            self._check_cap()
        if response := self._replayed(hidden, service.configured, service.remedy):
            return write_response(response, request)
        self._check_may_send(service, incoming, request)
        self._model_calls_under_way += is_model_call
        try:
            return await self._send(service, incoming, request, hidden)
        finally:
            self._model_calls_under_way -= is_model_call

    def _check_cap(self) -> None:
        cap = self._setup.max_model_calls
        cap = DEFAULT_MAX_MODEL_CALLS if cap is None else cap
        if self.journal.model_calls + self._model_calls_under_way >= cap:
            self.runaway = True
            raise _RefusedError(f"this case may make only {cap} model calls")

    def _replayed(self, request: Request, configured: bool, remedy: str) -> Response | None:
        """The recorded response, or None if the request is to go live."""
        may_go_live = configured and self._setup.mode != "replay" and not self.stale
        if self._live and may_go_live:
            return None
        if self._setup.mode in ("record", "live"):
            raise AgentbenchError(
                f"The agent calls {request.service}, which is not set up. {remedy}."
            )
        if hit := self._shelf.play(request, self._clock(), len(self.journal.entries) + 1):
            rank, call = hit
            response = self.vault.reveal_response(call.response)
            # Redacted afresh, so that a stand-in gets the number that this run gives it.
            hidden = self.vault.hide_response(response)
            self.journal.add_replayed(call.model_copy(update={"response": hidden}), rank)
            return response
        if self._shelf.set_aside and not self._live:
            self.retry = self._shelf.set_aside
            raise _RefusedError("the case will run again, with its other cassette")
        if not may_go_live:
            self.remedy = self.remedy or ("Use --mode auto" if configured else remedy)
            self.stale = True
            raise _RefusedError(f"{request.target} is not in the cassette")
        self._live = True
        return None

    def _check_may_send(self, service: Service, incoming: Incoming, request: Request) -> None:
        refused = service.refusal_of(request)
        if not refused and (service.is_provider or protocol_of(request)):
            refused = self._shared.spending.refusal()
        if refused:
            raise AgentbenchError(refused)
        self._check_state(incoming, request)

    def _check_state(self, incoming: Incoming, request: Request) -> None:
        if needs_restart(incoming, request, self.journal.replayed_calls()):
            self.restart = True
            raise _RefusedError("the case will run again, to rebuild the provider's state")

    async def _send(
        self, service: Service, incoming: Incoming, request: Request, hidden: Request
    ) -> Outgoing:
        # A fault from the outset: the agent may give up waiting, or the case may end first.
        attempt = repr(hidden)
        self._faults.add(f"{service.label} did not answer in time", attempt)
        client = self._shared.client()  # slow the first time, which is not the call's latency
        arrival = self.journal.arrival()
        try:
            answer = await client.send(service, incoming, request, self.vault, self._model)
        except NoAnswerError as error:
            message = brief(self.vault.hide_text(f"{service.label} {error}"))
            self._faults.add(message, attempt)
            return refusal(message, 502)
        outgoing = write_response(answer.response, request)
        if is_passing(service, request, answer.response):
            self._faults.add(describe(service, self.vault.hide_response(answer.response)), attempt)
            return replace(outgoing, headers={**outgoing.headers, **answer.retry_headers})
        self._faults.clear(attempt)
        if bill := self.journal.add_live(
            hidden, self.vault.hide_response(answer.response), arrival
        ):
            self._shared.spending.add(bill)
        return outgoing

    def _tool(self, incoming: Incoming) -> Outgoing:
        """A driver asks for a replayed tool's result, or reports the result of running it."""
        match incoming.path, read_body(incoming.data)[1]:
            case "/call", {"name": str(name), "arguments": arguments}:
                request = Request(service=TOOLS, path=name, body=arguments)
                return json_reply(self._tool_call(incoming, request))
            case "/result", {"ticket": str(ticket), **outcome} if ticket in self._running_tools:
                request, arrival = self._running_tools.pop(ticket)
                status = 500 if outcome.get("error") else 200
                response = Response(status=status, body=outcome.get("result"))
                self.journal.add_live(request, self.vault.hide_response(response), arrival)
                return json_reply({})
        raise AgentbenchError("A replayed tool's arguments and result must be JSON. Convert them.")

    def _tool_call(self, incoming: Incoming, request: Request) -> dict[str, object]:
        hidden = self.vault.hide_request(request)
        if response := self._replayed(hidden, self._may_run_tools, "Use --mode record"):
            return {"replayed": True, "result": response.body, "error": not response.ok}
        self._check_state(incoming, request)
        arrival = self.journal.arrival()
        self._running_tools[str(arrival.rank)] = hidden, arrival
        return {"replayed": False, "ticket": str(arrival.rank)}
