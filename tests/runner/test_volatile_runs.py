"""What may vary between runs, and what may not, through the real command line."""

import json
from datetime import UTC, datetime, timedelta

from tests.support.provider import Call, Provider

# Each case's input is an expression, and `edited` is true once the project is blessed.
EVALUATES = """
    import os, secrets, tempfile, time, uuid
    from datetime import UTC, datetime, timedelta

    def measured():
        start = time.perf_counter()
        time.sleep(0.04 if edited else 0.001)
        return f"took {time.perf_counter() - start:.2f}s"

    edited = False

    def respond(message):
        H = secrets.token_hex(8)
        call = {"name": "work", "result": eval(message)}
        return [{"content": "", "toolCalls": [call]}, {"content": "Done."}]
"""
ASKS = """
    import json, os, secrets
    from urllib.request import Request, urlopen

    SYSTEM = f"You handle refund-50-{secrets.token_hex(8)}."
    RESULT = "shipped"

    def ask(messages):
        body = json.dumps({"model": "gpt-4o-mini", "messages": messages}).encode()
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        with urlopen(Request(url, body, {"Content-Type": "application/json"})) as answer:
            return json.load(answer)["choices"][0]["message"]

    def respond(message):
        messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": message}]
        reply = ask(messages)
        for call in reply.get("tool_calls") or ():
            result = {"role": "tool", "tool_call_id": call["id"], "content": RESULT}
            reply = ask([*messages, reply, result])
        return reply["content"]
"""


def checked_after_an_edit(project, expressions):
    project.agent("a", EVALUATES, cases={name: [text] for name, text in expressions.items()})
    assert set(project.accept().verdicts.values()) == {"new"}
    project.edit("agents/a/agent.py", "edited = False", "edited = True")
    return project.run()


def test_a_change_beside_a_volatile_or_secret_part_is_drift(project):
    ran = checked_after_an_edit(
        project,
        {
            "amount": "('refund-500-' if edited else 'refund-50-') + H",
            "suffix": "H + ('_final' if edited else '_draft')",
            "customer": "('cust2077-' if edited else 'cust1042-') + H",
            "constant": "str(uuid.UUID(int=7**45) if edited else uuid.uuid4())",
            "product": "'sk-TSHIRT-' + ('BLUE-S-0002' if edited else 'RED-XL-0001')",
            "user": "'postgres://' + ('admin' if edited else 'reader') + ':' + H + '@db/x'",
        },
    )
    assert set(ran.verdicts.values()) == {"drifted"}, ran.verdicts
    assert "is now constant" in ran.cases["a/constant"]["notes"][0]


def test_what_varies_by_itself_passes(project):
    ran = checked_after_an_edit(
        project,
        {
            "parts": "f'order-{secrets.randbelow(10**9)}-{H}'",
            "password": "'postgres://reader:' + H + '@db/x'",
            "folder": "tempfile.mkdtemp(prefix='job-')",
            "address": "str([object() for _ in range(99 if edited else 1)][-1])",
            "timing": "measured()",
        },
    )
    assert set(ran.verdicts.values()) == {"passed"}, ran.verdicts


def test_a_changed_fixed_part_in_a_prompt_is_a_miss(project):
    project.agent("a", ASKS)
    with Provider() as provider:
        project.accept(env=provider.env)
    assert project.run().verdicts == {"a/hello": "passed"}
    project.edit("agents/a/agent.py", "refund-50-", "refund-500-")
    assert project.run().verdicts == {"a/hello": "stale"}


def test_the_result_of_a_call_with_an_empty_id_is_compared(project):
    project.agent("a", ASKS)
    with Provider(lambda asked: "Done." if asked.results else Call("look", {}, id="")) as provider:
        project.accept(env=provider.env)
        project.edit("agents/a/agent.py", '"shipped"', '"lost"')
        [case] = project.run(env=provider.env).cases.values()
    assert [difference["kind"] for difference in case["differences"]] == ["result_changed"]


def test_times_on_the_day_after_a_recording(project):
    today = datetime.now(UTC).replace(microsecond=0)
    yesterday = today - timedelta(days=1)
    sqlite = "__import__('sqlite3').connect(':memory:').execute('select {}').fetchone()[0]"
    now = "datetime.fromisoformat(os.environ['AGENTBENCH_NOW'])"
    steady = {
        "in-14-days": "(datetime.now(UTC) + timedelta(days=14)).isoformat()",
        "expiry": "time.time() + 3600",
        "database-day": sqlite.format("current_date"),
    }
    changed = {
        "in-15-days": "(datetime.now(UTC) + timedelta(days=14 + edited)).isoformat()",
        "now-plus-1": f"str(({now} + timedelta(days=edited)).date())",
        "closed": f"'closed on ' + ('{today:%A}' if edited else '{yesterday:%A}')",
    }
    project.agent("a", EVALUATES, cases={k: [text] for k, text in (steady | changed).items()})
    project.accept()

    def edit_baselines(**meta):
        for path in (project.root / "agents/a/baselines").iterdir():
            text = path.read_text()
            if path.stem == "database-day":
                text = text.replace(f"{today:%F}", f"{yesterday:%F}")
            baseline = json.loads(text)
            path.write_text(json.dumps(baseline | {"meta": baseline["meta"] | meta}))

    # Make them what yesterday's recording would have been.
    edit_baselines(now=yesterday.isoformat())
    project.accept()
    ended = yesterday + timedelta(seconds=30)
    edit_baselines(recordedAt=yesterday.isoformat(), finishedAt=ended.isoformat())
    project.edit("agents/a/agent.py", "edited = False", "edited = True")
    expected = dict.fromkeys(steady, "passed") | dict.fromkeys(changed, "drifted")
    assert project.run().verdicts == {f"a/{name}": verdict for name, verdict in expected.items()}
