"""What the gateway adds to a replayed call, and the size of a cassette."""

import asyncio
import http.client
import json
import statistics
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

from benchmarks.table import Row
from tests.support.gateway import confirmed, play
from tests.support.provider import Provider, call

_CALLS = 16
_RUNS = 20
_HEADERS = {"Content-Type": "application/json"}
_RULE = "Check the booking and the fare class before you change or cancel flight number {}."
_TOOLS = [
    {
        "type": "function",
        "function": {
            "name": f"book_step_{number}",
            "description": _RULE.format(number),
            "parameters": {
                "type": "object",
                "properties": {
                    f"field_{n}": {"type": "string", "description": "An id."} for n in range(6)
                },
            },
        },
    }
    for number in range(14)
]


def _script(request: Any) -> Any:
    return call("book_step_1", field_1=request.results[-1][12:48] if request.results else "")


def _converse(url: str, *, noisy: bool) -> Iterator[tuple[float, dict[str, Any]]]:
    """The seconds that each call of a conversation takes, with its request."""
    now = datetime.now(UTC) if noisy else datetime(2024, 5, 15, tzinfo=UTC)
    prompt = "\n".join([f"It is {now.isoformat()}.", *map(_RULE.format, range(75))])
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": "Rebook me."}]
    address = urlsplit(url)
    connection = http.client.HTTPConnection(address.netloc)
    for number in range(_CALLS):
        request = {"model": "gpt-4o", "messages": messages, "tools": _TOOLS}
        data = json.dumps(request).encode()
        start = time.perf_counter()
        connection.request("POST", f"{address.path}/chat/completions", data, _HEADERS)
        answer = connection.getresponse().read()
        yield time.perf_counter() - start, request
        message = json.loads(answer)["choices"][0]["message"]
        flights = [{"flight": f"HAT{number}{n}", "seats": n, "price": 100 + n} for n in range(12)]
        result = {"search": str(uuid.uuid4() if noisy else uuid.UUID(int=number)), "found": flights}
        answered = {"tool_call_id": message["tool_calls"][0]["id"], "content": json.dumps(result)}
        messages += [message, {"role": "tool", **answered}]
    connection.close()


def _agent(noisy: bool) -> Callable[[Any], list[tuple[float, dict[str, Any]]]]:
    return lambda side: list(_converse(side.env["OPENAI_BASE_URL"], noisy=noisy))


async def _direct_seconds() -> list[float]:
    """The reference: a server that answers at once, and likewise shares the client's process."""
    canned = json.dumps({"choices": [{"message": {"tool_calls": [{"id": "1"}]}}]}).encode()

    async def answer(request: web.BaseRequest) -> web.Response:
        await request.read()
        return web.Response(body=canned)

    server = await asyncio.get_running_loop().create_server(web.Server(answer), "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    calls = await asyncio.to_thread(
        lambda: [c for _ in range(_RUNS) for c in _converse(url, noisy=False)]
    )
    server.close()
    return [seconds for seconds, _ in calls]


def measure() -> list[Row]:
    direct = statistics.median(asyncio.run(_direct_seconds())) * 1000
    rows = []
    for noisy, work in ((False, "unchanged"), (True, "the time and fresh UUIDs in each")):
        with Provider(_script) as provider:
            cassette = confirmed(_agent(noisy), provider.env)
        runs = [play(_agent(noisy), None, cassette).value for _ in range(_RUNS)]
        replayed = statistics.median(seconds for run in runs for seconds, _ in run) * 1000
        size = statistics.median(len(request.data) for request in provider.requests) / 1000
        rows.append(
            Row(
                f"replay, median call of {size:.0f} KB, {work}",
                f"{replayed:.2f} ms; a canned answer {direct:.2f} ms",
                f"adds {replayed - direct:.2f} ms",
                "adds at most 3 ms",
                replayed - direct <= 3,
            )
        )
    plain = len(json.dumps(runs[-1][-1][1], separators=(",", ":")))
    return [
        *rows,
        Row(
            f"cassette of {_CALLS} calls",
            f"{len(cassette) / 1000:.0f} KB; conversation and schemas {plain / 1000:.0f} KB",
            f"{len(cassette) / plain:.2f} times",
            "at most 1.5 times, plus 1 KB a call",
            len(cassette) <= 1.5 * plain + 1000 * _CALLS,
        ),
    ]
