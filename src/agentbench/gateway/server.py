"""The gateway of a whole run: one loopback port, with a secret path for each open session."""

import asyncio
import os
import socket
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from agentbench.gateway import services
from agentbench.gateway.contract import Setup
from agentbench.gateway.dispatch import Shared
from agentbench.gateway.session import Session
from agentbench.gateway.spending import Spending

if TYPE_CHECKING:
    from agentbench.gateway.forward import Client
    from agentbench.gateway.http_server import HttpServer


class Gateway:
    """aiohttp is imported at the first connection, so a run with no model calls is spared it."""

    def __init__(
        self, environ: Mapping[str, str], *, model: str | None = None, max_cost: float | None = None
    ) -> None:
        self._shared = Shared(environ, model, Spending(max_cost), self._connect)
        self._sessions: dict[str, Session] = {}
        self._server: HttpServer | None = None
        self._client: Client | None = None

    @property
    def has_provider(self) -> bool:
        return any(found.configured for found in services.providers(self._shared.environ).values())

    @property
    def spent_usd(self) -> float | None:
        """So far, samples included. None if a model has no known price."""
        return self._shared.spending.total

    async def __aenter__(self) -> Self:
        listening = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port: int = listening.getsockname()[1]
        loop = asyncio.get_running_loop()
        self._listener = await loop.create_server(self._accept, sock=listening, backlog=1024)
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        if self._server:
            await self._server.close()
        if self._client:
            await self._client.close()

    def open(self, setup: Setup) -> Session:
        token = os.urandom(12).hex()
        session = Session(setup, self._shared, token, lambda: self._sessions.pop(token, None))
        self._sessions[token] = session
        return session

    def _accept(self) -> asyncio.Protocol:
        if self._server is None:
            from agentbench.gateway.http_server import HttpServer

            self._server = HttpServer(self._sessions)
        return self._server.connection()

    def _connect(self) -> "Client":
        if self._client is None:
            from agentbench.gateway.forward import Client

            self._client = Client(self._shared.environ)
        return self._client
