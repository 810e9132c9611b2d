"""What recording by host costs: TLS on a call, a live stream's delay, and a trivial case."""

import compileall
import http.client
import json
import ssl
import statistics
import subprocess
import tempfile
import time
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from benchmarks.table import Row
from tests.support.gateway import CHAT, play, streamed
from tests.support.project import Project
from tests.support.provider import Provider, Raw, respond

_CALLS = 80
_STREAM_SEC = 1.0
_CASES = 1000
_RUNS = 5
_NO_PROXY = "212b8e2"  # the last commit with no proxy, authority, clock or seed
_RELEASED = "084646b"
_ROOT = Path(__file__).parents[1]


def _timed_calls(connection: http.client.HTTPConnection, path: str) -> float:
    """The median milliseconds of a call on a kept connection."""
    times = []
    for number in range(_CALLS):
        body = {"model": "gpt-4o", "messages": [{"role": "user", "content": f"{number} " * 1000}]}
        data, start = json.dumps(body).encode(), time.perf_counter()
        connection.request("POST", path, data, {"Content-Type": "application/json"})
        response = connection.getresponse()
        assert response.read() and response.status == 200
        times.append(time.perf_counter() - start)
    connection.close()
    return statistics.median(times) * 1000


def _over_tls(side: Any) -> float:
    proxy = urlsplit(side.env["AGENTBENCH_PROXY"])
    login = b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
    context = ssl.create_default_context(cadata=side.authority_pem)
    connection = http.client.HTTPSConnection("127.0.0.1", proxy.port, context=context)
    connection.set_tunnel("api.openai.com", headers={"Proxy-Authorization": f"Basic {login}"})
    return _timed_calls(connection, "/v1/chat/completions")


def _plain(side: Any) -> float:
    base = urlsplit(side.env["OPENAI_BASE_URL"])
    return _timed_calls(http.client.HTTPConnection(base.netloc), f"{base.path}/chat/completions")


def _tls_row() -> Row:
    with Provider() as provider:
        cassette = play(_over_tls, provider.env).cassette
    runs = [
        [play(agent, None, cassette).value for agent in (_over_tls, _plain)] for _ in range(_RUNS)
    ]
    tls, plain = map(statistics.median, zip(*runs, strict=True))
    return Row(
        "replay by host, median call over TLS on a kept connection",
        f"{tls:.2f} ms in all; by base URL {plain:.2f} ms",
        f"adds {tls:.2f} ms",
        "adds at most 3 ms",
        tls <= 3,
    )


def _slow_stream(request: Any) -> Raw:
    whole = respond(request, "A fairly long answer.")

    def events() -> Iterator[bytes]:
        first, *rest = whole.body
        yield first
        time.sleep(_STREAM_SEC)
        yield from rest

    return Raw(events(), headers=whole.headers)


def _first_event(side: Any) -> tuple[float, float]:
    start = time.perf_counter()
    with side.open(*streamed(CHAT)) as response:
        response.readline()
        first = time.perf_counter() - start
        response.read()
    return first, time.perf_counter() - start


def _stream_row() -> Row:
    with Provider(_slow_stream) as provider:
        runs = [play(_first_event, provider.env).value for _ in range(3)]
    first, whole = map(statistics.median, zip(*runs, strict=True))
    return Row(
        "first recording, a stream's first event",
        f"after {first * 1000:.0f} ms; its last after {whole * 1000:.0f} ms",
        f"{first / whole:.1%} of the stream's time",
        "not held back for the rest",
        first < _STREAM_SEC / 2,
    )


def _source_at(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=_ROOT, capture_output=True)
    if archive.returncode:
        raise RuntimeError(f"the commit {commit} is not in this clone")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    compileall.compile_dir(folder, quiet=1)
    return folder


def _trivial_rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        earlier = [_source_at(commit, Path(scratch, commit)) for commit in (_NO_PROXY, _RELEASED)]
        projects = []
        for number, source in enumerate((_ROOT, *earlier)):
            projects.append(project := Project(Path(scratch, str(number))))
            project.env["PYTHONPATH"] = str(source / "src")
            cases = {f"case-{number}": [f"Hello {number}"] for number in range(_CASES)}
            project.agent("echo", "def respond(message):\n    return message", cases=cases)
            project.accept()
        runs = [[_seconds(project) for project in projects] for _ in range(_RUNS)]
    medians = (statistics.median(times) / _CASES * 1000 for times in zip(*runs, strict=True))
    now, no_proxy, released = medians
    return [
        Row(
            f"a trivial case, in a run of {_CASES:,}",
            f"{now:.1f} ms; {no_proxy:.1f} ms at {_NO_PROXY}, which records no hosts",
            f"{now / no_proxy:.2f} times",
            "at most 1.1 times",
            now <= 1.1 * no_proxy,
        ),
        Row(
            "the same, against the first release",
            f"{released:.1f} ms at {_RELEASED}",
            f"{now / released:.2f} times",
            "",
            None,
        ),
    ]


def _seconds(project: Project) -> float:
    start = time.perf_counter()
    assert project.run().code == 0
    return time.perf_counter() - start


def measure() -> list[Row]:
    return [_tls_row(), _stream_row(), *_trivial_rows()]
