"""A model provider on loopback, whose answers come from a Python function.

    def script(request):
        if not request.results:
            return call("lookup_order", order_id="1234")  # or a list of calls, made in parallel
        return f"Your order is {request.results[-1]}"

    with Provider(script) as provider:
        project.run(env=provider.env)

It speaks chat completions, responses and Anthropic messages, plain and streamed, and shares no
code with the gateway. A script returns text, calls, a `Reply`, or a `Raw` HTTP response.
"""

import json
import secrets
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tests.support import provider_formats as formats

KEY = "loopback-provider-key-7f3a9c41"
_PROTOCOLS = {"/chat/completions": "chat", "/responses": "responses", "/messages": "anthropic"}


@dataclass
class Call:
    name: str
    arguments: dict | str  # a string is sent as it is
    id: str = field(default_factory=lambda: f"call_{secrets.token_hex(12)}")


def call(name, /, **arguments):
    return Call(name, arguments)


@dataclass
class Reply:
    text: str | None = None
    calls: Iterable[Call] = ()
    reasoning: str | None = None
    input_tokens: int = 100
    output_tokens: int = 20


@dataclass
class Raw:
    """`body` is bytes, JSON, or an iterator of bytes. One that raises cuts the connection."""

    body: Any
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str  # with the query
    headers: dict  # names in lower case
    data: bytes

    @property
    def body(self):
        return json.loads(self.data)

    @property
    def protocol(self):
        path = self.path.partition("?")[0]
        return next((name for end, name in _PROTOCOLS.items() if path.endswith(end)), None)

    @property
    def messages(self):
        """(role, text) pairs in any protocol, the roles being system, user, assistant and tool."""
        return formats.conversation(self.body)

    @property
    def system(self):
        return "\n".join(text for role, text in self.messages if role == "system")

    @property
    def user(self):
        """What the user said last."""
        return [text for role, text in self.messages if role == "user"][-1]

    @property
    def results(self):
        """The tool results since the user last spoke."""
        found = []
        for role, text in self.messages:
            if role == "user":
                found = []
            elif role == "tool":
                found.append(text)
        return found


class Provider:
    def __init__(self, script=lambda request: "Hello."):
        self.script = script
        self.requests = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def env(self):
        """The runner's variables that name this provider."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def respond(request, answer):
    """The HTTP response that gives `answer` in the request's protocol."""
    if isinstance(answer, Raw):
        return answer
    if isinstance(answer, str):
        answer = Reply(answer)
    elif not isinstance(answer, Reply):
        answer = Reply(calls=[answer] if isinstance(answer, Call) else answer)
    body = request.body
    whole, stream = formats.WRITERS[request.protocol]
    response = whole(body, answer)
    if not body.get("stream"):
        return Raw(response)
    return Raw(stream(body, response), headers={"Content-Type": "text/event-stream"})


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, data)
        self.server.provider.requests.append(request)
        raw = respond(request, self.server.provider.script(request))
        # A stopped provider must not go on answering over connections that are still open.
        self.close_connection = True
        with suppress(ConnectionError):
            self._send(raw)

    def _send(self, raw):
        body = json.dumps(raw.body).encode() if isinstance(raw.body, dict | list) else raw.body
        self.send_response(raw.status)
        defaults = {"Content-Type": "application/json", "Connection": "close"}
        for name, value in (defaults | raw.headers).items():
            self.send_header(name, value)
        if isinstance(body, bytes):
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in body:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, *_):
        pass
