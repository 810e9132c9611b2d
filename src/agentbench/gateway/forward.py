"""Sends a request to the real service, and reads the whole of its response."""

import base64
import ipaddress
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from agentbench.cassette.format import JSON, Request, Response
from agentbench.gateway.messages import EVENTS, MAX_BODY_BYTES, Incoming, NoAnswerError, read_body
from agentbench.gateway.secrets import Vault
from agentbench.gateway.services import PLACEHOLDER_KEY, Service
from agentbench.models import table
from agentbench.protocols.recognition import protocol_of
from agentbench.protocols.streams import assemble, chat
from agentbench.protocols.streams.sse import BrokenStreamError, read_events
from agentbench.trace.redaction import map_strings

_CONNECT_SEC = 30
_MOST_REDIRECTS = 5
_NOT_FORWARDED = frozenset(
    (
        *("host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"),
        *("expect", "content-length", "content-encoding", "accept-encoding"),
    )
)
_KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_RETRY_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry")


@dataclass(frozen=True)
class Answer:
    response: Response  # free of keys, but not of other credentials
    retry_headers: Mapping[str, str]


class Client:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            # A model may think for long. The case's own time-out ends a provider that hangs.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SEC),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Content-Type",),
        )

    async def close(self) -> None:
        await self._http.close()

    async def send(
        self,
        service: Service,
        incoming: Incoming,
        request: Request,
        vault: Vault,
        model: str | None,
    ) -> Answer:
        """`request` is `incoming` parsed. `model` replaces the one that it names."""
        protocol = protocol_of(request)
        if protocol and model:
            incoming = _with_model(incoming, request.body, model)
        streams = protocol == "openai-chat" and request.body.get("stream")
        if streams and not chat.wants_usage(request.body):
            # Some clients stop asking for a stream's usage once they are given a base URL.
            answer = await self._exchange(service, _with_usage(incoming), request, vault)
            if answer.response.status not in (400, 422):
                return answer
        return await self._exchange(service, incoming, request, vault)

    async def _exchange(
        self, service: Service, incoming: Incoming, request: Request, vault: Vault
    ) -> Answer:
        if not service.is_provider and service.key:
            incoming = _with_key_in_place(incoming, service.key, vault)
        try:
            reply, data = await self._fetch(service, incoming)
        except (aiohttp.ClientConnectorError, TimeoutError) as error:
            reason = getattr(error, "strerror", None) or "no connection was made"
            raise NoAnswerError(f"cannot be reached at {_origin(service)}: {reason}") from None
        except aiohttp.ClientPayloadError:
            raise NoAnswerError("sent a response that is cut short or cannot be decoded") from None
        except ValueError:
            raise NoAnswerError("has a base URL or a key that is not valid") from None
        except aiohttp.ClientError as error:
            raise NoAnswerError(f"broke off the exchange ({type(error).__name__})") from None
        content_type = re.sub(r"[^ -~]", "", reply.headers.get("Content-Type", JSON))
        response = _read(request, reply.status, vault.without_keys(content_type), data, vault)
        retry = {
            h: vault.without_keys(reply.headers[h]) for h in _RETRY_HEADERS if h in reply.headers
        }
        return Answer(response, retry)

    async def _fetch(
        self, service: Service, incoming: Incoming
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        url = url_for(service, incoming)
        for _ in range(_MOST_REDIRECTS):
            async with self._http.request(
                incoming.method,
                url,
                data=incoming.data or None,
                headers=headers_for(service, incoming),
                allow_redirects=False,
                proxy=proxy_for(url, self._environ),
            ) as reply:
                if not (300 <= reply.status < 400 and "Location" in reply.headers):
                    return reply, await _body_of(reply)
                target = url.join(URL(reply.headers["Location"]))
            repeatable = incoming.method in ("GET", "HEAD") or reply.status in (307, 308)
            # The key must not follow a redirect to another host.
            if target.origin() != url.origin() or not repeatable:
                raise NoAnswerError(
                    f"redirects to {target.origin()}. Give the final address as its URL"
                )
            url = target
        raise NoAnswerError(f"redirects more than {_MOST_REDIRECTS} times")


def url_for(service: Service, incoming: Incoming) -> URL:
    base = URL(service.url)
    query = "&".join(filter(None, (base.raw_query_string, incoming.query)))
    address = str(base.with_query(None)).rstrip("/") + incoming.path
    return URL(f"{address}?{query}" if query else address, encoded=True)


def headers_for(service: Service, incoming: Incoming) -> dict[str, str]:
    headers = {n: v for n, v in incoming.headers.items() if n not in _NOT_FORWARDED}
    if service.key_header:
        for name in _KEY_HEADERS:
            if service.key or PLACEHOLDER_KEY in headers.get(name, ""):
                headers.pop(name, None)
        if service.key:
            scheme = "Bearer " if service.key_header == "authorization" else ""
            headers[service.key_header] = scheme + service.key
    return headers


def proxy_for(url: URL, environ: Mapping[str, str]) -> str | None:
    def setting(name: str) -> str:
        return environ.get(name) or environ.get(name.upper()) or ""

    host = url.host or ""
    with suppress(ValueError):
        if host == "localhost" or ipaddress.ip_address(host).is_loopback:
            return None
    if proxy_bypass_environment(host, {"no": setting("no_proxy")}):
        return None
    return setting(f"{url.scheme}_proxy") or None


def _origin(service: Service) -> str:
    return str(URL(service.url).origin())


def _with_body(incoming: Incoming, body: dict[str, Any]) -> Incoming:
    return replace(incoming, data=json.dumps(body).encode())


def _with_model(incoming: Incoming, body: dict[str, Any], model: str) -> Incoming:
    path = re.sub(r"(?<=/deployments/)[^/]+", lambda _: quote(model, safe=""), incoming.path)
    return _with_body(replace(incoming, path=path), body | {"model": model})


def _with_usage(incoming: Incoming) -> Incoming:
    body = json.loads(incoming.data)
    options = table(body, "stream_options") | {"include_usage": True}
    return _with_body(incoming, body | {"stream_options": options})


def _with_key_in_place(incoming: Incoming, key: str, vault: Vault) -> Incoming:
    """Every service has its own place for a key, and the agent's client knows it."""
    headers = {n: v.replace(PLACEHOLDER_KEY, key) for n, v in incoming.headers.items()}
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            login = base64.b64decode(credentials).decode()
            if PLACEHOLDER_KEY in login:
                encoded = base64.b64encode(login.replace(PLACEHOLDER_KEY, key).encode()).decode()
                headers["authorization"] = f"Basic {encoded}"
                vault.add_spelling(encoded)
    in_url = quote(key, safe="")
    in_body = in_url if "urlencoded" in headers.get("content-type", "") else json.dumps(key)[1:-1]
    return replace(
        incoming,
        path=incoming.path.replace(PLACEHOLDER_KEY, quote(key, safe=":")),
        query=incoming.query.replace(PLACEHOLDER_KEY, in_url),
        headers=headers,
        data=incoming.data.replace(PLACEHOLDER_KEY.encode(), in_body.encode()),
    )


async def _body_of(reply: aiohttp.ClientResponse) -> bytes:
    data = bytearray()
    async for chunk in reply.content.iter_any():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise NoAnswerError(f"sent a response over the limit of {MAX_BODY_BYTES >> 20} MiB")
    return bytes(data)


def _read(request: Request, status: int, content_type: str, data: bytes, vault: Vault) -> Response:
    if not 200 <= status < 600:
        raise NoAnswerError(f"answered with the status {status}")
    encoding, body = read_body(vault.bytes_without_keys(data))
    protocol = protocol_of(request) if status < 400 else None
    streamed = encoding == "text" and (
        content_type.startswith(EVENTS) or body.startswith(("data:", "event:"))
    )
    if protocol and streamed:
        try:
            body = map_strings(assemble(protocol, body), vault.without_keys)
        except BrokenStreamError as error:
            raise NoAnswerError(str(error)) from None
        return Response(status=status, streamed=True, body=body)
    if protocol and not isinstance(body, dict):
        raise NoAnswerError("answered with something other than JSON. Check its base URL")
    if streamed and _splits_a_key(body, vault):
        raise NoAnswerError("sent a key back in a stream from which it cannot be removed")
    if encoding == "json":
        body = map_strings(body, vault.without_keys)
        if content_type.startswith(JSON):
            content_type = JSON
    return Response(status=status, content_type=content_type, encoding=encoding, body=body)


def _splits_a_key(stream: str, vault: Vault) -> bool:
    """For a stream in a format that we do not know: joins what its events hold at each place."""
    joined: defaultdict[str, list[str]] = defaultdict(list)

    def gather(value: Any, place: str) -> None:
        if isinstance(value, str):
            joined[place].append(value)
        elif isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                gather(item, f"{place}/{key}")

    with suppress(BrokenStreamError):
        for event in read_events(stream):
            gather(event, "")
    joined["data"] = re.findall(r"(?m)^data: ?([^\r\n]*)", stream)
    return any(vault.without_keys(text) != text for text in map("".join, joined.values()))
