"""AWS's binary event streams. An event is read as `{its type: its JSON payload}`.

A message is its length, its headers' length and a checksum, then the headers, the payload and a
checksum of all that.
"""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator

from agentbench.protocols.framing import (
    BrokenStreamError,
    Event,
    Framing,
    cut_short,
    failed,
    parse_event,
)

_PRELUDE = 12
_CHECKSUM = 4
_STRING = 7
# By a header's type, the size of its value. Strings and bytes give their own.
_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}


def _message(name: str, payload: Event) -> bytes:
    kind = "exception" if name.endswith("Exception") else "event"
    named = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b""
    for key, text in named.items():
        value = text.encode()
        headers += (
            bytes([len(key)]) + key.encode() + struct.pack(">BH", _STRING, len(value)) + value
        )
    rest = headers + json.dumps(payload).encode()
    prelude = struct.pack(">II", _PRELUDE + len(rest) + _CHECKSUM, len(headers))
    return _with_checksum(_with_checksum(prelude) + rest)


def _with_checksum(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM)


class AwsEvents(Framing):
    content_type = "application/vnd.amazon.eventstream"
    keep_alive = _message("keepAlive", {})  # the SDKs skip an event that they do not know

    def is_stream(self, content_type: str, data: bytes) -> bool:
        return content_type.startswith(self.content_type)

    def complete(self, data: bytes) -> int:
        return sum(map(len, _messages(data)))

    def read(self, data: bytes) -> Iterator[Event]:
        yield from map(_event, _messages(data))
        if self.complete(data) < len(data):
            raise cut_short()

    def write(self, events: Iterable[Event]) -> bytes:
        return b"".join(_message(*item) for event in events for item in event.items())


def _messages(data: bytes) -> Iterator[bytes]:
    start = 0
    while True:
        end = start + max(int.from_bytes(data[start : start + 4]), _PRELUDE + _CHECKSUM)
        if end > len(data):
            return
        yield data[start:end]
        start = end


def _event(message: bytes) -> Event:
    if _with_checksum(message[:-_CHECKSUM]) != message:
        raise BrokenStreamError("sent an event whose checksum is wrong")
    payload = _PRELUDE + int.from_bytes(message[4:8])
    headers = dict(_headers(message[_PRELUDE:payload]))
    name = headers.get(":event-type") or headers.get(":exception-type")
    if name is None:
        raise failed(headers.get(":error-message") or headers.get(":error-code"))
    return {name: parse_event(message[payload:-_CHECKSUM].decode(errors="replace") or "{}")}


def _headers(data: bytes) -> Iterator[tuple[str, str]]:
    while data:
        name, data = data[1 : 1 + data[0]], data[1 + data[0] :]
        size = _SIZES.get(int.from_bytes(data[:1]))
        start, end = (3, 3 + int.from_bytes(data[1:3])) if size is None else (1, 1 + size)
        yield name.decode(errors="replace"), data[start:end].decode(errors="replace")
        data = data[end:]
