"""`[replay] tools` for a python agent's own functions, with a real database."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.provider import Provider

STORE = """
    import functools, os, sqlite3

    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)
        return wrapper

    def connect():
        return sqlite3.connect(f"file:{os.environ['DATABASE']}?mode=rw", uri=True)

    def count():
        return connect().execute("select count(*) from refunds").fetchone()

    @logged
    def refund(order, amount=10):
        with connect() as db:
            db.execute("insert into refunds values (?, ?)", (order, amount))
        return count()

    class Ledger:
        async def rows(self):
            return connect().execute("select * from refunds").fetchall()
"""
AGENT = """
    import inspect, sqlite3
    from store import Ledger, refund

    TOOLS = {"refund": refund}

    async def respond(message):
        try:
            done = TOOLS["refund"](message, amount=25)
        except sqlite3.IntegrityError as error:
            done = repr(error)
        return f"{inspect.signature(refund)} {done} {await Ledger().rows()}"
"""


@pytest.fixture
def shop(project, tmp_path):
    database = tmp_path / "shop.db"
    with closing(sqlite3.connect(database)) as db:
        db.execute("create table refunds (id unique, amount)")
    manifest = {
        "runtime": {"env": {"DATABASE": str(database)}},
        "replay": {"tools": ["store:refund", "store:count", "store.py:Ledger.rows"]},
    }
    project.agent("bot", AGENT, cases={"twice": ["A1", "A1"]}, manifest=manifest)
    project.write("agents/bot/store.py", STORE)
    return database


def test_a_function_is_recorded_once_then_served_with_its_database_gone(project, shop):
    with Provider() as provider:
        assert project.accept(env=provider.env).verdicts == {"bot/twice": "new"}
    baseline = project.read("agents/bot/baselines/twice.json")
    assert "(order, amount=10) (1,) [('A1', 25)]" in baseline
    assert "IntegrityError('UNIQUE constraint failed: refunds.id')" in baseline
    shop.unlink()
    assert project.run().verdicts == {"bot/twice": "passed"}

    project.edit("agents/bot/agent.py", "amount=25", "amount=250")
    assert project.run().verdicts == {"bot/twice": "stale"}


def test_a_name_that_cannot_be_replayed_is_an_error_and_nothing_runs(project):
    problems = {
        "refund": 'give the function\'s module too, as in "agent:refund"',
        "agent:refnud": "Did you mean 'refund'?",
        "agent:LIMIT": "not a function that returns a value",
    }
    for index, name in enumerate(problems):
        source = "LIMIT = 1\ndef refund(message): return 'ran'\nrespond = refund"
        project.agent(f"bot{index}", source, manifest={"replay": {"tools": [name]}})
    for case, expected in zip(project.run().cases.values(), problems.values(), strict=True):
        assert case["verdict"] == "error" and expected in case["problems"][0]
