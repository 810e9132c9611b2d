"""Sends a Python agent's TCP connections through the gateway's proxy, whatever its client.

The gateway is asked once about each host and port. One that it records resolves to a made-up
address, and a socket that connects there gets a tunnel. Any other is reached directly or refused.
"""

from __future__ import annotations

import _thread
import errno
import os
import socket
import sys
from binascii import b2a_base64

from .imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DIRECT = 421
# Unused since 2015, yet not private, so an agent's own check of an address lets it through.
_MADE_UP = "192.88.99."
_PROXY_SEC = 60

_getaddrinfo, _connect = socket.getaddrinfo, socket.socket.connect
_connect_ex, _gethostbyname = socket.socket.connect_ex, socket.gethostbyname
_lock = _thread.allocate_lock()
_statuses: dict[str, int] = {}  # the gateway's answer, by host and port
_addresses: dict[str, str] = {}  # the made-up one, by name
_names: dict[str, str] = {}  # by address, made up or looked up


def install() -> None:
    vars(socket).update(getaddrinfo=getaddrinfo, gethostbyname=gethostbyname)
    socket.socket.connect = connect  # type: ignore[assignment]
    socket.socket.connect_ex = connect_ex  # type: ignore[assignment]
    when_imported("ssl", _trust_authority)
    when_imported("urllib.request", _hide_proxy_variables)
    when_imported("aiohttp.connector", _resolve_without_aiodns)
    when_imported("uvloop", _connect_without_libuv)


def getaddrinfo(
    host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> Any:
    name = _text(host)
    is_client = type in (0, socket.SOCK_STREAM) and not flags & socket.AI_PASSIVE
    if is_client and not _is_address(name) and not flags & socket.AI_NUMERICHOST:
        number = _getaddrinfo(None, port, socket.AF_INET)[0][4][1] if port else 0
        status = _status(name, int(number))
        if status == 200:
            return _getaddrinfo(_made_up(name), port, family, type, proto)
        if status != _DIRECT:
            raise socket.gaierror(socket.EAI_NONAME, _refusal(name, port))
    try:
        found = _getaddrinfo(host, port, family, type, proto, flags)
    except socket.gaierror:
        # With no network, a provider's name must still resolve for a client that checks it first.
        if port or not is_client or _is_address(name) or _status(name, 443) != 200:
            raise
        return _getaddrinfo(_made_up(name), port, family, type, proto)
    if not _is_address(name) and not _is_local(name):
        _names.update((str(entry[4][0]), name) for entry in found)
    return found


def gethostbyname(host: str) -> str:
    return str(getaddrinfo(host or "0.0.0.0", None, socket.AF_INET)[0][4][0])


def connect(self: socket.socket, address: Any) -> None:
    if not _tunnelled(self, address):
        _connect(self, address)


def connect_ex(self: socket.socket, address: Any) -> int:
    try:
        return 0 if _tunnelled(self, address) else _connect_ex(self, address)
    except ConnectionRefusedError:
        return errno.ECONNREFUSED


def _tunnelled(sock: socket.socket, address: Any) -> bool:
    if sock.type != socket.SOCK_STREAM or sock.family not in (socket.AF_INET, socket.AF_INET6):
        return False
    host, port = _text(address[0]), address[1]
    name = _names.get(host, host)
    status = _status(name, port)
    if status == 200:
        timeout = sock.gettimeout()
        try:
            status = _ask_proxy(sock, name, port)
        finally:
            sock.settimeout(timeout)
    elif status == _DIRECT and host == _addresses.get(name):
        _connect(sock, (_gethostbyname(name), port))  # only another port of it is recorded
        return True
    if status not in (200, _DIRECT):
        raise ConnectionRefusedError(errno.ECONNREFUSED, _refusal(name, port))
    return status == 200


def _status(name: str, port: int) -> int:
    """What the gateway says to a tunnel there. Port 0 stands for any recorded one."""
    if not name or "AGENTBENCH_PROXY" not in os.environ:
        return _DIRECT
    recorded, target = os.environ.get("AGENTBENCH_HOSTS", "").split(","), _target(name, port)
    if target in recorded or (not port and any(h.startswith(target[:-1]) for h in recorded)):
        return 200
    if not port or _is_local(name):
        return _DIRECT
    if target not in _statuses:
        with socket.socket() as probe:
            _statuses[target] = _ask_proxy(probe, name, port)
    return _statuses[target]


def _ask_proxy(sock: socket.socket, name: str, port: int) -> int:
    login, _, address = os.environ["AGENTBENCH_PROXY"].partition("://")[2].rpartition("@")
    host, _, proxy_port = address.rstrip("/").rpartition(":")
    target, secret = _target(name, port), b2a_base64(login.encode(), newline=False).decode()
    sock.settimeout(_PROXY_SEC)
    _connect(sock, (host if sock.family == socket.AF_INET else f"::ffff:{host}", int(proxy_port)))
    request = (
        f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\nProxy-Authorization: Basic {secret}\r\n"
        "Agentbench-Hook: 1\r\n\r\n"
    )
    # Not through `sock`'s own methods, which an SSLSocket would encrypt.
    socket.socket.sendall(sock, request.encode())
    answer = b""
    while b"\r\n\r\n" not in answer and (data := socket.socket.recv(sock, 4096)):
        answer += data
    return int(answer[9:12]) if answer[9:12].isdigit() else 502


def _made_up(name: str) -> str:
    if _is_address(name):
        return name
    with _lock:
        address = _addresses.setdefault(name, f"{_MADE_UP}{len(_addresses) % 254 + 1}")
        _names[address] = name
    return address


def _text(host: Any) -> str:
    name = host.decode("ascii", "replace") if isinstance(host, bytes) else str(host or "")
    name = name if name.isascii() else name.encode("idna").decode()
    return name.lower().rstrip(".").removeprefix("::ffff:")


def _target(name: str, port: int) -> str:
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def _is_address(name: str) -> bool:
    return ":" in name or name.replace(".", "").isdigit()


def _is_local(name: str) -> bool:
    own = ("localhost", "::1", "::", "0.0.0.0", socket.gethostname().lower())
    return name in own or name.endswith(".localhost") or (name[:4] == "127." and _is_address(name))


def _refusal(name: str, port: object) -> str:
    return f"agentbench refused the connection to {name}:{port}"


def _trust_authority(ssl: Any) -> None:
    """Also in a context that was given its own list of authorities, as by certifi."""

    def trusting(wrap: Any) -> Any:
        def wrap_trusting(context: Any, *arguments: Any, **options: Any) -> Any:
            authority = os.environ.get("AGENTBENCH_CA_FILE")
            is_client = context.protocol != ssl.PROTOCOL_TLS_SERVER
            if authority and is_client and not vars(context).get("_agentbench_trusted"):
                context.load_verify_locations(authority)
                vars(context)["_agentbench_trusted"] = True
            return wrap(context, *arguments, **options)

        return wrap_trusting

    ssl.SSLContext.wrap_socket = trusting(ssl.SSLContext.wrap_socket)
    ssl.SSLContext.wrap_bio = trusting(ssl.SSLContext.wrap_bio)


def _hide_proxy_variables(request: Any) -> None:
    """They are for other programs. httpx would load its certificates again for each one."""
    usual = request.getproxies

    def getproxies() -> Any:
        # gevent and eventlet replace the socket class, and so need the variables.
        hooked = socket.socket.connect is connect
        ours = os.environ.get("AGENTBENCH_PROXY") if hooked else None
        others = {scheme: url for scheme, url in usual().items() if url != ours}
        return others if others.keys() - {"no"} else {}

    request.getproxies = getproxies


def _resolve_without_aiodns(connector: Any) -> None:
    connector.DefaultResolver = sys.modules["aiohttp.resolver"].ThreadedResolver


def _connect_without_libuv(uvloop: Any) -> None:
    native = uvloop.Loop.create_connection

    async def resolve(loop: Any, host: Any, port: Any, **options: Any) -> Any:
        return await loop.run_in_executor(None, lambda: getaddrinfo(host, port, **options))

    async def create_connection(
        loop: Any, factory: Any, host: Any = None, port: Any = None, **options: Any
    ) -> Any:
        if host and port:
            sock = socket.socket()
            try:
                tunnelled = _tunnelled(sock, (host, int(port)))
            except OSError:
                sock.close()
                raise
            if tunnelled:
                if options.get("ssl") and options.get("server_hostname") is None:
                    options["server_hostname"] = host
                return await native(loop, factory, sock=sock, **options)
            sock.close()
        return await native(loop, factory, host, port, **options)

    uvloop.Loop.getaddrinfo = resolve
    uvloop.Loop.create_connection = create_connection
