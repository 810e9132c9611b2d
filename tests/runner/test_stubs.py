"""Stubs for a tool, a URL and the model, through the real command line."""

import json

import pytest

from agentbench.errors import InvalidFileError
from agentbench.registry.stubs import Stub
from agentbench.runner.configuration import load_registry
from tests.support.clerk import CLERK, clerk_model
from tests.support.provider import Provider, Raw, Upstream
from tests.support.rules import settings

# Each word of the input is an order to look up.
LOOKING = """
import json, pathlib
def lookup_order(id):
    pathlib.Path(REAL).touch()
    return "real"
def respond(message):
    found = []
    for id in message.split():
        try:
            found.append(lookup_order(id))
        except Exception as error:
            found.append(f"raised {error}")
    return json.dumps(found)
"""
FETCHING = """
import json, os, sys, urllib.request
for line in sys.stdin:
    method, path = json.loads(line)["input"].split()
    body = b'{"amount": 5}' if method == "POST" else None
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(os.environ["SHOP_URL"] + path, body, headers)
    try:
        said = urllib.request.urlopen(request).read().decode()
    except OSError as error:
        said = f"failed with {getattr(error, 'code', 'no response')}"
    print(json.dumps({"content": said}), flush=True)
"""
LOOK = {"tool": "lookup_order"}


def case(said, *stubs):
    return {"inputs": [said], "stubs": list(stubs)}


def outcomes(project, ran):
    """Each case's verdict, with its problems or else its last reply."""
    found = {}
    for result in ran.cases.values():
        steps = json.loads(project.read(f"agentbench-report/{result['recording']}"))["steps"]
        said = " ".join(result.get("problems", ())) or steps[-1]["content"]
        found[result["case"]] = (result["verdict"], said)
    return found


def test_a_stubbed_tool_never_runs(project, tmp_path):
    one, two = {"arguments": {"id": "1"}}, {"arguments": {"id": "2"}}
    cases = {
        "by-arguments": case("2 1 2", LOOK | one | {"result": "a"}, LOOK | two | {"result": [2]}),
        "in-order": case("1 1 1", LOOK | {"error": "down", "times": 1}, LOOK | {"result": 0}),
        "file": case("1", {"tool": "lookup_*", "result_file": "stubs/order.json"}),
        "optional": case("", LOOK | {"result": 1, "optional": True}),
        "unused": case("1", LOOK | one | {"result": 1}, LOOK | two | {"result": 2}),
        "unmatched": case("2", LOOK | one | {"result": 1}),
        "used-up": case("1 1", LOOK | {"result": 1, "times": 1}),
        "unknown": case("1", {"tool": "lookup_ordre", "result": 1}),
    }
    project.agent("shop", LOOKING.replace("REAL", repr(str(tmp_path / "real"))), cases=cases)
    project.write("agents/shop/stubs/order.json", b'\xef\xbb\xbf{"note": null}\r\n')
    ran = project.accept()
    found = outcomes(project, ran)
    assert not (tmp_path / "real").exists()
    for name, verdict, said in [
        ("by-arguments", "new", '[[2], "a", [2]]'),
        ("in-order", "new", '["raised down", 0, 0]'),
        ("file", "new", '[{"note": null}]'),
        ("optional", "new", "[]"),
        ("unused", "failed", 'lookup_order with { id = "2" } was never used'),
        ("unmatched", "failed", 'none of its stubs matches: it has id = "2", not "1"'),
        ("used-up", "failed", "its stubs answer only 1 such call"),
        ("unknown", "failed", "The stub of lookup_ordre cannot be applied"),
    ]:
        assert (found[name][0], said in found[name][1]) == (verdict, True), found[name]
    assert ran.cases["shop/file"]["stubbed"] == ["lookup_*"]
    assert project.run("shop/in-order").verdicts == {"shop/in-order": "passed"}
    project.edit("agents/shop/stubs/order.json", "null", "1")
    assert project.run("shop/file").verdicts == {"shop/file": "drifted"}


def test_a_stubbed_url_never_goes_live_in_any_adapter(project):
    with Upstream(lambda request: Raw({"real": True})) as service:
        orders = {"url": f"{service.url}/orders/*"}
        cases = {
            "body": case("GET /orders/1?full=1", orders | {"body": {"status": "lost"}}),
            "status": case("GET /orders/1", orders | {"status": 503}),
            "error": case("GET /orders/1", orders | {"error": "timed out"}),
            "write": case("POST /orders/1", orders | {"arguments": {"amount": 5}, "body": "paid"}),
            "unmatched": case("POST /orders/1", orders | {"arguments": {"amount": 6}, "body": ""}),
            "query": case(
                "GET /orders/1?b=2&a=1", {"url": f"{orders['url']}?a=1&b=*", "body": "q"}
            ),
            "no-query": case("GET /orders/1?a=2", {"url": f"{orders['url']}?a=1", "body": "q"}),
            "method": case("GET /orders/1", {"url": f"POST {orders['url']}", "body": "paid"}),
            "other": case("GET /stock", orders | {"body": "", "optional": True}),
            "tool": case("GET /stock", LOOK | {"result": 1}),
        }
        manifest = {
            "adapter": {"type": "command", "command": ["python", "agent.py"]},
            "upstreams": [{"env": "SHOP_URL", "url": service.url}],
        }
        project.agent("shop", FETCHING, cases=cases, manifest=manifest)
        found = outcomes(project, project.accept("--mode", "record"))
    assert [request.path for request in service.requests] == ["/stock"]
    assert json.loads(found["body"][1]) == {"status": "lost"}
    assert found["status"] == ("new", "failed with 503")
    assert found["error"] == ("new", "failed with no response")
    assert found["write"] == ("new", "paid")
    assert found["query"] == ("new", "q")
    assert 'it has a = "2", not "1"' in found["no-query"][1]
    assert 'it has method = "GET", not "POST"' in found["method"][1]
    assert "it has amount = 5, not 6" in found["unmatched"][1]
    assert "the command adapter cannot stub tools" in found["tool"][1]
    assert project.run("shop/status", "shop/write", "shop/error").code == 0


def test_the_way_in_which_an_agent_copes_with_its_model_can_be_blessed(project):
    retrying = CLERK + (
        "ask = respond\n"
        "def respond(message):\n"
        "    for _ in range(2):\n"
        "        try: return ask(message)\n"
        "        except OSError: pass\n"
        "    return 'Try later'\n"
    )
    cases = {
        "once": case("Hello", {"model": "*", "status": 429, "times": 1}),
        "down": case("Hello", {"model": "gpt-*", "error": "overloaded", "status": 503}),
        "text": case("Hello", {"model": "*", "result": "Stubbed."}),
        "other": case("Hello", {"model": "claude-*", "status": 500}),
    }
    budget = {"max_tokens": 999, "max_cost_usd": 1}
    project.agent("shop", retrying, cases=cases, manifest={"budget": budget})
    with Provider(clerk_model) as provider:
        found = outcomes(project, project.accept(env=provider.env))
    assert len(provider.requests) == 2
    assert [found[name] for name in ("once", "down", "text")] == [
        ("new", said) for said in ("Hello.", "Try later", "Stubbed.")
    ]
    assert "model claude-* was never used" in found["other"][1]
    assert project.run("shop/once", "shop/down", "shop/text").code == 0


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ("result = 1", "exactly one of tool, url and model"),
        ('tool = "a"', "has no answer"),
        ('tool = "a", result = 1, error = "x"', "both result and error"),
        ('tool = "a", status = 500', "which a tool lacks"),
        ('tool = "a", reslt = 1', "Did you mean 'result'?"),
        ('url = "api.shop.test/*", status = 500', "Did you mean 'https://api.shop.test/*'?"),
        ('model = "*", status = 99', "greater than or equal to 200"),
        ('model = "*", status = 500, times = 0', "must be a positive integer"),
    ],
)
def test_a_wrong_stub_is_refused(keys, problem):
    with pytest.raises(InvalidFileError) as caught:
        settings(f"stubs = [{{ {keys} }}]")
    assert problem in str(caught.value)
    assert "'refund'" in str(caught.value)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("stubs/ordr.json", "Did you mean 'order.json'?"),
        ("stubs/order.json", "is not valid JSON"),
        ("../../registry.toml", "outside the agent's folder"),
    ],
)
def test_a_result_file_is_validated_with_the_registry(project, name, problem):
    project.agent("shop", LOOKING, cases={"a": case("1", LOOK | {"result_file": name})})
    project.write("agents/shop/stubs/order.json", "{")
    with pytest.raises(InvalidFileError, match="the case 'a' has a result_file") as caught:
        load_registry(project.root / "registry.toml")
    assert problem in str(caught.value)


@pytest.mark.parametrize(
    ("tool", "name", "stubbed"),
    [
        ("github:*", "github:create", True),
        ("github:*", "refund", False),
        ("shop.tools:refund", "refund", True),
    ],
)
def test_a_colon_is_part_of_a_name_or_follows_a_module(tool, name, stubbed):
    assert Stub(tool=tool, result=1).names_tool(name) == stubbed
