"""The stand-in providers reject what the real APIs reject."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gateway import AgentSide, RefusedError
from tests.support.provider import KEY, Provider

USER = {"role": "user", "content": "Hi"}
CHAT = {"model": "m", "messages": [USER]}
BEARER = {"Authorization": f"Bearer {KEY}"}
ANTHROPIC = {"x-api-key": KEY, "anthropic-version": "2023-06-01"}
GOOGLE = {"x-goog-api-key": KEY}
GEMINI = "/v1beta/models/gemini-3-pro:generateContent"
RESULT = {"role": "tool", "tool_call_id": "a", "content": "wet"}
CALLING = {"role": "assistant", "tool_calls": [{"id": "a"}]}


def status_of(url, body, headers=None):
    try:
        AgentSide({}, None).fetch(None, url, body, headers=headers)
    except RefusedError as error:
        return error.status
    return 200


def gemini_call(**signature):
    parts = [{"functionCall": {"name": "a"}, **signature}]
    result = {"functionResponse": {"name": "a", "response": {}}}
    return {"contents": [{"role": "model", "parts": parts}, {"parts": [result]}]}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/v1/v1/chat/completions", CHAT, BEARER, 404),
        ("/chat/completions", CHAT, BEARER, 404),
        ("/openai/deployments/d/chat/completions", CHAT, {"api-key": KEY}, 404),
        ("/v1/chat/completions", CHAT, {}, 401),
        ("/v1/chat/completions", CHAT, ANTHROPIC, 401),
        (GEMINI, {"contents": []}, BEARER, 401),
        ("/model/m/converse", {}, {"Authorization": "AWS4-HMAC-SHA256 Signature=0"}, 401),
        ("/v1/chat/completions", CHAT, BEARER | {"Content-Type": "text/plain"}, 415),
        ("/v1/chat/completions", {"messages": [USER]}, BEARER, 400),
        ("/v1/chat/completions", CHAT | {"max_output_tokens": 5}, BEARER, 400),
        ("/v1/chat/completions", CHAT | {"messages": [USER, RESULT]}, BEARER, 400),
        ("/v1/chat/completions", CHAT | {"messages": [USER, CALLING, USER]}, BEARER, 400),
        ("/v1/responses", CHAT, BEARER, 400),
        ("/v1/messages", CHAT, ANTHROPIC, 400),
        ("/v1/messages", CHAT | {"max_tokens": 5}, {"x-api-key": KEY}, 400),
        (GEMINI, gemini_call(), GOOGLE, 400),
        (GEMINI, gemini_call(thoughtSignature="YWx0ZXJlZA=="), GOOGLE, 400),
        ("/model/m/converse", {"messages": [USER]}, BEARER, 400),
    ],
)
def test_a_request_that_the_real_api_rejects_is_rejected(path, body, headers, status):
    with Provider() as provider:
        assert status_of(provider.url + path, body, headers) == status
        assert len(provider.take_unexpected()) == 1


@pytest.mark.parametrize("path", ["/v1/v1/chat/completions", "/v1/chat/completions"])
def test_a_request_that_was_rejected_or_that_the_script_failed_on_fails_the_test(path):
    provider = Provider(lambda request: {}[request.user])
    status_of(provider.url + path, CHAT, BEARER)
    with pytest.raises(AssertionError, match=f"unexpected requests:\nPOST {path}"):
        provider.stop()


def test_the_examples_provider_answers_only_chat_requests_at_their_path():
    script = Path(__file__).parents[2] / "agents/support/scripted_provider.py"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, script, "0"], **pipes) as server:
        try:
            url = server.stdout.readline().strip().partition("=")[2]
            assert status_of(f"{url}/chat/completions", CHAT) == 200
            assert status_of(f"{url}/v1/chat/completions", CHAT) == 404
            assert status_of(f"{url}/chat/completions", json.dumps([CHAT]).encode()) == 400
        finally:
            server.kill()
