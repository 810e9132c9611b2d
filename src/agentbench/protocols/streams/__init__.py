"""Streams by a protocol's name, for callers that hold no ModelRequest."""

from typing import Any

from agentbench.protocols import PROTOCOLS, ModelRequest


def _request(name: str, body: dict[str, Any]) -> ModelRequest:
    return ModelRequest(next(p for p in PROTOCOLS if p.name == name), "", body)


def assemble(protocol: str, stream: str) -> dict[str, Any]:
    return _request(protocol, {}).assemble(stream.encode())


def restream(protocol: str, response: dict[str, Any], request: dict[str, Any]) -> str:
    return _request(protocol, request).stream(response).decode()
