"""Reads agents' HTTP requests, and hands each to the session that its path names."""

import asyncio
import logging
from collections.abc import Mapping

from aiohttp import web

from agentbench.gateway.forward import LONGEST_LINE
from agentbench.gateway.http_messages import MAX_BODY_BYTES, Incoming, Outgoing, Reply, refusal
from agentbench.gateway.session import Session

_TOO_LARGE = f"The agent sent a request over the limit of {MAX_BODY_BYTES >> 20} MiB. Send less."


class HttpServer:
    def __init__(self, sessions: Mapping[str, Session]) -> None:
        self._sessions = sessions
        # An agent's malformed request is answered with a 400, not with a traceback on our stderr.
        quiet = logging.Logger(__name__)
        quiet.disabled = True
        self._server = web.Server(
            self._serve,
            handler_cancellation=True,
            access_log=None,
            logger=quiet,
            max_line_size=LONGEST_LINE,
            max_field_size=LONGEST_LINE,
        )

    def connection(self) -> asyncio.Protocol:
        return self._server()

    async def close(self) -> None:
        self._server.pre_shutdown()
        await self._server.shutdown(0.1)

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        reply = await self._answer(request)
        if isinstance(reply, Outgoing):
            return _whole(reply)
        try:
            return await _deliver(reply, request)
        except (asyncio.CancelledError, ConnectionError):
            reply.abandoned.set()
            raise

    async def _answer(self, request: web.BaseRequest) -> Outgoing | Reply:
        token, _, rest = request.rel_url.raw_path.removeprefix("/").partition("/")
        if token not in self._sessions:
            return refusal("this address belongs to no running case")
        session = self._sessions[token]
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return session.fail("The agent opened a WebSocket, which cannot be recorded. Use HTTP.")
        try:
            data = await _body_of(request)
        except web.RequestPayloadError:
            return session.fail("The agent's request cannot be decoded. Send it plain or as gzip.")
        if data is None:
            return session.fail(_TOO_LARGE)
        if token not in self._sessions:
            return refusal("the case has ended")
        service, slash, path = rest.partition("/")
        path = slash + path
        # Clients disagree on whether a base URL ends in /v1.
        if service in ("openai", "anthropic") and path.startswith("/v1/"):
            path = path.removeprefix("/v1")
        if service == "anthropic":
            path = f"/v1{path}"
        headers = {name.lower(): value for name, value in request.headers.items()}
        query, base = request.rel_url.raw_query_string, f"{session.base_url}/{service}"
        return session.handle(Incoming(service, request.method, path, query, headers, data, base))


def _whole(outgoing: Outgoing) -> web.Response:
    return web.Response(status=outgoing.status, body=outgoing.data, headers=list(outgoing.headers))


async def _deliver(reply: Reply, request: web.BaseRequest) -> web.StreamResponse:
    head = await reply.head()
    if head and head.complete:
        return _whole(head)
    response = web.StreamResponse()
    if head:
        response = web.StreamResponse(status=head.status, headers=list(head.headers))
        await response.prepare(request)
        await response.write(head.data)
        while isinstance(part := await reply.more(), bytes):
            await response.write(part)
        if part == "end":
            return response
    if request.transport:
        request.transport.close()
    return response


async def _body_of(request: web.BaseRequest) -> bytes | None:
    """Decompressed; None once it is over the limit."""
    if (request.content_length or 0) > MAX_BODY_BYTES:
        return None
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    data = bytearray()
    async for chunk in request.content.iter_any():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            return None
    return bytes(data)
