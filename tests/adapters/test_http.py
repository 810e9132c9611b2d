"""The `http` adapter, with real servers."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest

from agentbench.adapters.channel import Channel
from agentbench.adapters.http.client import HttpClient
from agentbench.adapters.http.response import calls_in_stream, read_response
from agentbench.errors import AgentbenchError
from agentbench.runner.configuration import load_registry
from tests.support.frameworks import Recorded, add_dependencies, error_of
from tests.support.provider import Provider, call

SERVER = """
    import json, os, sys, time
    from http.server import BaseHTTPRequestHandler, HTTPServer

    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if "crash" in str(seen[-1]):
                sys.stderr.write("RuntimeError: out of cheese\\n")
                os._exit(3)
            self.send_response(200 if self.path.startswith("/chat") else 404)
            self.send_header("Content-Type", "application/json")
            self.send_header("Set-Cookie", "visit=1; Path=/")
            self.end_headers()
            echo = [self.path, self.headers["Cookie"], len(seen), seen[-1]]
            self.wfile.write(json.dumps({"echo": echo}).encode())

    print("starting")
    if "--never" in sys.argv:
        time.sleep(600)
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
FASTAPI = """
    import json
    from fastapi import FastAPI
    from openai import OpenAI
    from pydantic import BaseModel

    app, client, messages = FastAPI(), OpenAI(), []
    TOOLS = [{"type": "function", "function": {"name": "lookup"}}]

    class Question(BaseModel):
        message: str
        session_id: str

    @app.post("/feedback")
    def feedback(stars: int): ...

    @app.post("/api/chat")
    def chat(question: Question):
        messages.append({"role": "user", "content": question.message})
        while True:
            made = client.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS)
            messages.append(said := made.choices[0].message)
            if not said.tool_calls:
                return {"answer": said.content}
            result = {"role": "tool", "content": question.session_id}
            messages.append(result | {"tool_call_id": said.tool_calls[0].id})
"""


def serve(project, name="bot", *, cases=None, options=(), timeout=120, **keys):
    adapter = {"type": "http", "command": ["python", "agent.py", "{port}", *options]}
    adapter |= {"path": "/chat", "reply": "$.echo"} | keys
    runtime = {"timeout_sec": timeout, "confirm": False}
    project.agent(name, SERVER, cases=cases, manifest={"adapter": adapter, "runtime": runtime})


def echoes(project, case, *arguments):
    return list(map(json.loads, Recorded(project, project.run(*arguments)).outline(case)))


def test_by_default_the_body_is_the_conversation_and_cookies_are_kept(project):
    serve(project, cases={"one": ["Hi", "Again"]})
    first, second = echoes(project, "bot/one")
    assert first == ["/chat", None, 1, {"messages": [{"role": "user", "content": "Hi"}]}]
    assert second[1] == "visit=1"
    assert [m["role"] for m in second[3]["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize("runtime", ["process", pytest.param("docker", marks=pytest.mark.docker)])
def test_placeholders_are_filled_and_no_case_sees_another(project, request, runtime):
    if runtime == "docker":
        request.getfixturevalue("engine")
    body = {"q": "{input}", "to": ["{case} of {user}, {other}"]}
    cases = {"one": ["Hi"], "two": [{"text": 'say "{case}"'}]}
    serve(project, cases=cases, body=body, path="/chat/{user}", context={"user": "Zoë/1"})
    assert echoes(project, "bot/two", "--jobs", 1, "--runtime", runtime) == [
        ["/chat/Zo%C3%AB%2F1", None, 1, {"q": cases["two"][0], "to": ["two of Zoë/1, {other}"]}]
    ]


def test_a_session_lasts_for_one_run_of_a_case(project):
    serve(project, cases={"one": ["Hi", "Again"]}, body={"q": "{input}", "id": "{session}"})
    first, second = ({echo[3]["id"] for echo in echoes(project, "bot/one")} for _ in range(2))
    assert len(first) == len(second) == 1 and first != second


def test_each_failure_shows_what_the_server_said(project):
    serve(project, "never", options=["--never"], timeout=3)
    serve(project, "path", path="/talk")
    serve(project, "reply", reply="$.answer")
    serve(project, "crash", cases={"hello": ["crash"]})
    serve(project, "broken", command=["python", "-c", "import no_such_server"])
    ran = project.run()
    assert "never listened on 127.0.0.1:" in error_of(ran, "never/hello")
    assert 'status 404: {"echo": ["/talk"' in error_of(ran, "path/hello")
    assert 'nothing in the agent\'s response, which was: {"echo"' in error_of(ran, "reply/hello")
    assert "code 3 before answering. It wrote: RuntimeError" in error_of(ran, "crash/hello")
    assert "No module named 'no_such_server'" in error_of(ran, "broken/hello")


def test_a_time_out_during_an_attempt_to_connect_does_not_blame_a_slow_answer(project):
    serve(project)
    [agent] = load_registry(project.root / "registry.toml").agents
    channel, attempts, advice = Channel(agent, "hello", ["Hi"], {}), [], []
    client = HttpClient(channel)

    async def exchange(port, request):
        attempts.append(port)
        if len(attempts) == 1:
            raise ConnectionRefusedError
        advice.append(client.timeout_advice())
        return b""

    channel.sandbox = SimpleNamespace(exchange=exchange)
    asyncio.run(client._post(b""))
    assert "never listened" in advice[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"body": {"message": "{imput}"}}, 'holds neither "{input}" nor "{messages}"'),
        ({"path": "http://localhost/chat"}, 'must be a path such as "/chat"'),
        ({"reply": "answer"}, 'must be a JSONPath such as "$.answer"'),
        ({"type": "command"}, "adapter.path is not a key of the command adapter"),
        ({"context_factory": "a.py:make"}, "context_factory is not a key of the http adapter"),
    ],
)
def test_a_wrong_key_is_refused(project, keys, message):
    serve(project, **keys)
    ran = project.cli("run")
    assert (ran.code, message in ran.err) == (2, True), ran.err


@pytest.mark.frameworks
@pytest.mark.timeout(900)
def test_a_fastapi_app_is_added_and_parallel_cases_keep_their_own_model_calls(project):
    project.write("shop/app.py", FASTAPI)
    add_dependencies(project.root / "shop", "http")
    project.write(
        "shop/cases.toml", "".join(f"[[cases]]\nid='{c}'\ninputs=['{c}']\n" for c in "ab")
    )
    assert project.cli("agent", "add", "shop").code == 0
    project.edit("registry.toml", "adapting", "ready")
    project.edit("shop/agent.toml", "{session}", "{case} {session}")

    def script(request):
        said = f"{len(request.messages)} messages, session {request.results}"
        return said if request.results else call("lookup", what=request.user)

    with Provider(script) as provider:
        run = Recorded(project, project.run("shop", "--jobs", 2, env=provider.env))
    for case in "ab":
        calls, reply = run.outline(f"shop/{case}")
        assert calls == [f"lookup({case})"]
        assert re.fullmatch(rf"3 messages, session \['{case} [0-9a-f-]{{36}}'\]", reply)
    assert project.cli("bless", "--all").code == 0
    assert set(project.run().verdicts.values()) == {"passed"}  # in other sessions


def events(*items):
    return "".join(f"data: {i if isinstance(i, str) else json.dumps(i)}\r\n\r\n" for i in items)


SSE, JSON = "text/event-stream", "application/json"
CHUNKS = [{"choices": [{"delta": {"content": text}}]} for text in ("Hi", " 42")]
PARTS = [{"type": "reasoning-delta", "delta": "hm"}, {"type": "text-delta", "delta": "Hi 42"}]


@pytest.mark.parametrize(
    ("kind", "body", "path"),
    [
        ("text/plain", "Hi 42", None),
        (JSON, '"Hi 42"', None),
        (JSON, '{"choices": [{"message": {"role": "assistant", "content": "Hi 42"}}]}', None),
        (JSON, '{"role": "assistant", "content": [{"type": "text", "text": "Hi 42"}]}', None),
        (JSON, '{"a": [{"b": "Hi"}, {"b": " 42"}]}', "$.a[*].b"),
        (SSE, events(*CHUNKS, {"choices": []}, "[DONE]"), None),
        (SSE, events(*PARTS), None),
        (SSE, ": ping\n\n" + events("Hi", " ", "42"), None),
        (SSE, events({"id": 1}, {"piece": "Hi"}, {"piece": " 42"}), "$.piece"),
        (SSE, "Hi 42", None),
        ("text/plain", '0:"Hi"\n9:{"toolName":"a"}\n0:" 42"\n', None),
        ("application/x-ndjson", '{"message": {"content": "Hi"}}\n{"token": " 42"}\n', None),
    ],
)
def test_the_reply_is_found_in_text_json_and_streams(kind, body, path):
    assert read_response(200, kind, body, path) == "Hi 42"


@pytest.mark.parametrize(
    ("kind", "body", "message"),
    [
        (JSON, '{"answer": "Hi"}', 'which was: {"answer": "Hi"} Set adapter.reply'),
        (SSE, events({"piece": "Hi"}), "No reply was found"),
        (SSE, events({"type": "piece", "piece": "Hi"}), "No reply was found"),
        (SSE, events(*PARTS, {"type": "error", "errorText": "no key"}), "no key"),
        (SSE, events("Hi") + "event: error\ndata: no key\n\n", "no key"),
        ("text/plain", '0:"Hi"\n3:"no key"\n', "no key"),
    ],
)
def test_an_unknown_form_or_a_failed_stream_is_never_an_empty_reply(kind, body, message):
    with pytest.raises(AgentbenchError) as raised:
        read_response(200, kind, body, None)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (
            SSE,
            events(
                {
                    "type": "tool-input-available",
                    "toolCallId": 1,
                    "toolName": "f",
                    "input": {"a": 1},
                },
                {"type": "tool-output-available", "toolCallId": 1, "output": 0, "preliminary": 1},
                {"type": "tool-output-available", "toolCallId": 1, "output": 7},
            ),
        ),
        (
            "text/plain",
            '9:{"toolCallId":1,"toolName":"f","args":{"a":1}}\na:{"toolCallId":1,"result":7}',
        ),
    ],
)
def test_a_result_that_only_the_stream_holds_is_kept(kind, body):
    (made,) = calls_in_stream(kind, body)
    assert made.to_dict() == {"name": "f", "arguments": {"a": 1}, "result": 7}
