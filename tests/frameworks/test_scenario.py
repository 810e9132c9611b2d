"""One help desk, written for each of the five frameworks, and one script for its model."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.frameworks import EXAMPLES, Recorded, add_agent
from tests.support.project import Project
from tests.support.provider import Provider, call

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(900)]

SOURCES = Path(__file__).with_name("agents")
CONVERSATION = ["Where are my orders?", "What did I ask?", "Goodbye"]
CASES = {
    "conversation": CONVERSATION,
    "later": ["What did I ask?", "Ask the specialist", "Refund 1", "Refund 9"],
}
DELEGATIONS = [
    call("ask_specialist", input="Check 2"),
    call("agent-specialist", prompt="Check 2"),
    call("delegate_work_to_coworker", task="Check 2", context="", coworker="specialist"),
]


def script(request):
    if "You are the specialist" in request.system:
        return "It is fine." if request.results else call("lookup_order", order_id="2")
    asked = re.search("<<(.*?)>>|$", request.user)[1] or request.user
    if request.results:
        return f"Done:\n{len(request.results)} results."
    if asked == "Where are my orders?":
        return [call("lookup_order", order_id=order) for order in "102"]
    if asked == "What did I ask?":
        return "About orders." if b"Where are my orders?" in request.data else "Nothing."
    if asked == "Ask the specialist":
        return next(c for c in DELEGATIONS if f'"{c.name}"'.encode() in request.data)
    if asked.startswith("Refund"):
        return call("issue_refund", order_id=asked[-1])
    return call("close_ticket")


@pytest.fixture(scope="module", params=EXAMPLES)
def desk(request, tmp_path_factory):
    """The project after one recording run and a bless."""
    framework, home = request.param, tmp_path_factory.mktemp("desk")
    project, database = Project(home / "project"), home / "refunds.db"
    with closing(sqlite3.connect(database)) as db, db:
        db.executescript("create table refunds (id unique); insert into refunds values ('9')")
    (source,) = SOURCES.glob(f"{framework.replace('-', '_')}_agent.*")
    for name, cases, env in (
        ("desk", CASES, {}),
        ("streaming", {"conversation": CONVERSATION}, {"STREAM": "1"}),
    ):
        folder = add_agent(
            project,
            name,
            framework,
            source.read_text(),
            cases=cases,
            adapter={"permission_policy": "allow_once"},
            runtime={"env": {"DATABASE": str(database), **env}},
            replay={"tools": [] if framework == "acp" else ["issue_refund"]},
        )
        shutil.copy(SOURCES / ("mastra_shop.ts" if framework == "mastra" else "shop.py"), folder)
    before = project.snapshot()
    with Provider(script) as provider:
        run = Recorded(project, project.run(env=provider.env))
    written = set(project.snapshot()) - set(before)
    project.cli("bless", "--all")
    return SimpleNamespace(**locals())


def test_every_framework_gives_the_same_steps(desk):
    assert desk.run.outline("desk/conversation") == [
        ["lookup_order(1)", "lookup_order(0)!", "lookup_order(2)"],
        "Done:\n3 results.",
        "About orders.",
        ["close_ticket()"],
    ]


def test_each_result_is_on_its_own_call_even_when_it_ends_the_run(desk):
    steps = desk.run.steps("desk/conversation")
    first, _, second = steps[1]["toolCalls"]
    assert (first["result"], second["result"]) == ("order 1 has shipped", "order 2 has shipped")
    assert steps[-1]["toolCalls"][0]["result"] == "closed"


def test_streaming_gives_the_same_trace(desk):
    assert desk.run.steps("streaming/conversation") == desk.run.steps("desk/conversation")
    assert {bool(request.body.get("stream")) for request in desk.provider.requests} == {True, False}


def test_a_case_remembers_nothing_of_another(desk):
    assert desk.run.outline("desk/later")[0] == "Nothing."


def test_a_sub_agent_s_calls_follow_the_call_that_ran_it(desk):
    steps = desk.run.steps("desk/later")[3:6]
    calls = [call for step in steps for call in step.get("toolCalls", ())]
    assert [call["result"] for call in calls] == ["It is fine.", "order 2 has shipped"]
    assert calls[1]["name"] == "lookup_order"


def test_a_run_writes_nothing_in_the_repository(desk):
    assert desk.written == set()


def test_it_replays_with_no_provider_and_the_database_gone(desk):
    asked = ["session/request_permission(issue_refund)"] * (desk.framework == "acp")
    refunds = [[*asked, "issue_refund(1)"], [*asked, "issue_refund(9)!"]]
    assert desk.run.outline("desk/later")[-4::2] == refunds
    with closing(sqlite3.connect(desk.database)) as db:
        refunds = db.execute("select id from refunds order by id").fetchall()
    desk.database.unlink()
    ran = desk.project.run("desk")
    assert ran.verdicts == {"desk/conversation": "passed", "desk/later": "passed"}
    if desk.framework != "acp":
        assert refunds == [("1",), ("9",)]
        assert ran.cases["desk/later"]["replayedTools"] == ["issue_refund"]
