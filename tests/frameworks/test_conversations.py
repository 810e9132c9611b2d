"""The help desk of test_scenario.py, in the frameworks where no tool can end a run."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.frameworks import SOURCES, Recorded, add_agent, run_offline
from tests.support.project import Project
from tests.support.provider import call

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(900)]

# The adapter, the source, and the name in it.
DESKS = {
    "pydantic-ai": ("pydantic-ai", "pydantic_ai_agent.py", "agent"),
    "google-adk": ("google-adk", "google_adk_agent.py", "agent"),
    "strands": ("strands", "strands_agent.py", "agent"),
    "code-agent": ("smolagents", "smolagents_agent.py", "agent"),
    "tool-calling-agent": ("smolagents", "smolagents_agent.py", "calling"),
    "ai-sdk": ("node", "ai_sdk_agent.ts", "agent"),
    "langgraph-js": ("node", "langgraph_js_agent.ts", "agent"),
}
CASES = {
    "conversation": ["Where are my orders?", "What did I ask?"],
    "later": ["What did I ask?", "Ask the specialist", "Refund 1", "Refund 9"],
}
LOOKUPS = ["lookup_order(1)", "lookup_order(0)!", "lookup_order(2)"]


def decide(request, asked, has_results):
    if "You are the specialist" in request.system:
        return "It is fine." if has_results else [call("lookup_order", order_id="2")]
    if has_results:
        return "Done."
    if "Where are my orders?" in asked:
        return [call("lookup_order", order_id=order) for order in "102"]
    if "What did I ask?" in asked:
        return "About orders." if b"Where are my orders?" in request.data else "Nothing."
    if "Refund" in asked:
        return [call("issue_refund", order_id=re.findall(r"Refund (\d)", asked)[0])]
    if b"ask_specialist" in request.data:
        return [call("ask_specialist", input="Check 2")]
    return [
        call("specialist", **{"request" if request.protocol == "gemini" else "task": "Check 2"})
    ]


def script(request):
    if "final_answer" not in request.system:
        return decide(request, request.user, bool(request.results))
    # smolagents shows the model results as the user's text, and replies through a tool.
    said = "\n".join(text for role, text in request.messages if role == "user")
    task = said.rpartition("New task:")[2]
    decision = decide(request, task, bool(re.search("Observation:|Error:", task)))
    calls = [call("final_answer", answer=decision)] if isinstance(decision, str) else decision
    if "tools" in request.body:
        return calls
    code = ""
    for made in calls:
        line = f"{made.name}({', '.join(f'{k}={v!r}' for k, v in made.arguments.items())})"
        may_fail = f"try:\n    print({line})\nexcept LookupError:\n    pass\n"
        code += may_fail if made.name == "lookup_order" else f"{line}\n"
    return f"<code>\n{code}</code>"


def add_desk(project, kind, cases=CASES, environment=None, **manifest):
    framework, source, name = DESKS[kind]
    file = f"agent{(SOURCES / source).suffix}"
    providers = {"providers": ["gemini"]} if framework == "google-adk" else {}
    manifest["runtime"] = providers | manifest.get("runtime", {})
    adapter = {"binding": f"{file}:{name}"}
    folder = add_agent(
        project, kind, framework, cases=cases, adapter=adapter, environment=environment, **manifest
    )
    shutil.copy(SOURCES / source, folder / file)
    if framework == "node":
        shutil.copy(SOURCES / "mastra_shop.ts", folder / "shop.ts")
        aliases = '{"compilerOptions": { /* as Next.js */ "paths": {"@/*": ["./*"],}}}'
        (folder / "tsconfig.json").write_text(aliases)
    else:
        shutil.copy(SOURCES / "shop.py", folder)
    return folder


def calls_in(steps):
    return [call for step in steps for call in step.get("toolCalls", ())]


def flat(outline):
    """A CodeAgent makes its calls one after another."""
    return [item for step in outline for item in (step if isinstance(step, list) else [step])]


@pytest.fixture(scope="module", params=DESKS)
def desk(request, tmp_path_factory):
    """The project after one recording run and a bless."""
    kind, home = request.param, tmp_path_factory.mktemp("desk")
    project, database = Project(home / "project"), home / "refunds.db"
    with closing(sqlite3.connect(database)) as db, db:
        db.executescript("create table refunds (id unique); insert into refunds values ('9')")
    runtime = {"env": {"DATABASE": str(database)}}
    add_desk(project, kind, runtime=runtime, replay={"tools": ["issue_refund"]})
    before = project.snapshot()
    run = Recorded(project, run_offline(project, script, "--jobs", 1))
    written = set(project.snapshot()) - set(before)
    project.cli("bless", "--all")
    return SimpleNamespace(**locals())


def test_calls_are_in_the_model_s_order_and_the_conversation_is_kept(desk):
    outline = desk.run.outline(f"{desk.kind}/conversation")
    assert flat(outline) == [*LOOKUPS, "Done.", "About orders."]
    assert desk.kind == "code-agent" or outline[0] == LOOKUPS


def test_each_result_and_error_is_on_its_own_call(desk):
    first, failed, second = calls_in(desk.run.steps(f"{desk.kind}/conversation"))
    assert (first["result"], second["result"]) == ("order 1 has shipped", "order 2 has shipped")
    assert "no such order" in json.dumps(failed["result"])


def test_a_case_remembers_nothing_of_another(desk):
    assert desk.run.outline(f"{desk.kind}/later")[0] == "Nothing."


def test_a_sub_agent_s_calls_follow_the_call_that_ran_it(desk):
    asked, inner, *_ = calls_in(desk.run.steps(f"{desk.kind}/later"))
    assert "specialist" in asked["name"] and "It is fine." in asked["result"]
    assert (inner["name"], inner["result"]) == ("lookup_order", "order 2 has shipped")


def test_a_run_writes_nothing_in_the_repository(desk):
    assert desk.written == set()


def test_it_replays_with_no_provider_and_the_database_gone(desk):
    outline = flat(desk.run.outline(f"{desk.kind}/later"))
    assert outline[-4:] == ["issue_refund(1)", "Done.", "issue_refund(9)!", "Done."]
    desk.database.unlink()
    later = f"{desk.kind}/later"
    assert run_offline(desk.project, None, later).verdicts == {later: "passed"}
