"""`generate --from TRACE --stubs`."""

import json
import tomllib

from tests.support.provider import KEY

AGENT = """
import json
def lookup(id): raise OSError("production")
def search(query) -> str: raise OSError("production")
def respond(message):
    found = [lookup("1"), lookup("1"), lookup("1"), lookup("2"), search("other words than then")]
    return json.dumps(found)
"""


def incident(*calls):
    steps = [{"kind": "assistant", "toolCalls": [call]} for call in calls]
    return {"name": "incident", "steps": [{"kind": "user", "content": "Help"}, *steps]}


def test_tools_return_what_they_returned_that_day(project):
    first, large = {"name": "lookup", "arguments": {"id": "1"}}, {"rows": ["é" * 500], "next": None}
    trace = incident(
        first | {"result": '{"state": "open"}'},
        first | {"result": '{"state": "open"}'},
        first | {"result": {"state": "shut", "key": "sk-Abc123def456ghi789jkl0"}},
        {"name": "lookup", "arguments": {"id": "2"}, "result": large},
        {"name": "search", "arguments": {"query": "where is my order"}, "result": "[1]"},
    )
    folder = project.agent("shop", AGENT)
    ran = project.cli("generate", "shop", "--from", project.write("day.json", trace), "--stubs")
    assert (ran.code, "personal data was not" in ran.err) == (0, True)
    stubs = tomllib.loads(project.read("agents/shop/cases.toml"))["cases"][1]["stubs"]
    assert all(stub["optional"] for stub in stubs)
    [file] = [stub["result_file"] for stub in stubs if "result_file" in stub]
    assert json.loads((folder / file).read_bytes()) == large
    assert b"sk-Abc" not in b"".join(p.read_bytes() for p in folder.rglob("*") if p.is_file())

    [case] = project.run("shop/day").cases.values()
    recording = json.loads(project.read(f"agentbench-report/{case['recording']}"))
    shut = {"state": "shut", "key": "<REDACTED:api-key-1>"}
    found = [{"state": "open"}, {"state": "open"}, shut, large, "[1]"]
    assert json.loads(recording["steps"][-1]["content"]) == found


def test_a_failed_or_unanswered_call_fails_again_and_the_agents_secrets_are_removed(project):
    manifest = {"runtime": {"secret_env_keys": ["PASSWORD"]}}
    project.agent("shop", AGENT, manifest=manifest)
    failed = {"name": "lookup", "arguments": {"id": "1"}, "error": True, "result": f"No: {KEY}"}
    path = project.write("day.json", incident(failed, {"name": "search"}))
    project.cli("generate", "shop", "--from", path, "--stubs", env={"PASSWORD": KEY})
    stubs = tomllib.loads(project.read("agents/shop/cases.toml"))["cases"][1]["stubs"]
    errors = ["No: <REDACTED:PASSWORD>", "The trace has no result for this call."]
    assert [stub["error"] for stub in stubs] == errors


def test_stubs_are_refused_where_they_could_not_be_applied(project):
    project.agent("shop", manifest={"adapter": {"type": "command", "command": ["true"]}})
    before = project.read("agents/shop/cases.toml")
    ran = project.cli("generate", "shop", "--from", project.write("a.json", incident()), "--stubs")
    assert (ran.code, "cannot stub tools" in ran.err) == (2, True)
    assert project.read("agents/shop/cases.toml") == before


def test_a_file_of_several_conversations_gives_a_case_for_each(project):
    def conversation(text):
        said = {"role": "user", "parts": [{"text": text}]}
        return {"eval_id": text, "conversation": [{"invocation_id": "1", "user_content": said}]}

    project.agent("shop", AGENT)
    eval_set = {"eval_set_id": "day", "eval_cases": [conversation("refund"), conversation("track")]}
    ran = project.cli("generate", "shop", "--from", project.write("a.json", eval_set), "--json")
    assert ran.json["cases"] == [{"id": name, "inputs": [name]} for name in ("refund", "track")]


def test_a_write_is_stubbed_by_its_method_and_url_whatever_ids_the_run_makes(project):
    made, known = "0b1f3c52-8d4e-4a67-9c21-5e7d8f9a0b1c", "ord_8Kq2mZx7Lp0VbN4c"
    write = {
        "name": f"PUT api.shop.test/orders/{known}/refunds/{made}",
        "arguments": {"amount": 5, "key": made},
        "result": {"message": "No"},
        "error": True,
    }
    project.agent("shop", AGENT)
    path = project.write("day.json", incident({"name": "lookup", "result": known}, write))
    project.cli("generate", "shop", "--from", path, "--stubs")
    assert tomllib.loads(project.read("agents/shop/cases.toml"))["cases"][1]["stubs"][0] == {
        "url": f"PUT https://api.shop.test/orders/{known}/refunds/*",
        "arguments": {"amount": 5},
        "status": 400,
        "body": {"message": "No"},
        "optional": True,
    }
