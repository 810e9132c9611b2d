"""A new protocol takes one module and one entry in the table."""

import json
import subprocess
import sys

from tests.support.provider import Raw, Upstream

PROTOCOL = """
    from agentbench.protocols.framing import cut_short
    from agentbench.protocols.protocol import Protocol


    class Acme(Protocol):
        name = "acme"
        usage_format = ("anthropic", "default")
        messages_key = "turns"

        def recognises(self, path, body, *, to_provider):
            return path.endswith("/think") and "turns" in body

        def runs_tools(self, body):
            return False

        def calls(self, message):
            if "run" in message:
                yield message["ticket"], message["run"]

        def answered_call(self, item):
            return item.get("ticket") if "outcome" in item else None

        def read_message(self, conversation, message):
            if "run" in message:
                conversation.call(message["ticket"], message["run"], message["with"])
            elif "outcome" in message:
                conversation.result(message["ticket"], message["outcome"])
            else:
                conversation.say(message["say"])

        def output(self, response):
            return [response["turn"]] if "turn" in response else []

        def ending(self, response):
            return "complete"

        def text_response(self, text, model):
            return {"turn": {"say": text}}

        def assemble(self, events):
            for event in events:
                return event
            raise cut_short()

        def events(self, response, body):
            yield response
"""
COMMAND = """
from acme import Acme
from agentbench.cli import main
from agentbench.protocols import PROTOCOLS

PROTOCOLS.append(Acme())
main()
"""
AGENT = """
    import json
    import os
    import urllib.request


    def respond(message):
        turns = [{"ask": message}]
        while True:
            body = json.dumps({"model": "acme-1", "turns": turns}).encode()
            with urllib.request.urlopen(os.environ["ACME_URL"] + "/think", body) as response:
                turn = json.loads(response.read().removeprefix(b"data:"))["turn"]
            if "say" in turn:
                return turn["say"]
            turns += [turn, {"ticket": turn["ticket"], "outcome": "wet"}]
"""


def acme(request):
    turn = {"ticket": "t1", "run": "weather", "with": {"city": "Oslo"}}
    if outcome := request.body["turns"][-1].get("outcome"):
        turn = {"say": f"It is {outcome}."}
    event = json.dumps({"turn": turn, "usage": {"input_tokens": 10, "output_tokens": 3}})
    return Raw(f"data: {event}\n\n".encode(), headers={"Content-Type": "text/event-stream"})


def test_a_case_records_and_replays_through_a_protocol_that_was_added(project):
    def run(*arguments):
        command = [sys.executable, "-c", COMMAND, "run", "--json", *arguments]
        done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True)
        assert done.returncode in (0, 1) and done.stdout, done.stderr
        return json.loads(done.stdout)["cases"][0]

    project.write("acme.py", PROTOCOL)
    cases = {"oslo": {"inputs": ["Oslo?"], "expect": {"calls": ["weather"]}}}
    with Upstream(acme) as service:
        upstream = {"env": "ACME_URL", "url": service.url, "allow_writes": True}
        project.agent("bot", AGENT, cases=cases, manifest={"upstreams": [upstream]})
        assert run("--mode", "record")["verdict"] == "new"
    assert project.cli("bless", "--all").code == 0

    case = run()
    assert case["verdict"] == "passed"
    assert (case["usage"]["modelCalls"], case["usage"]["inputTokens"]) == (2, 20)
    steps = json.loads(project.read("agents/bot/baselines/oslo.json"))["steps"]
    assert [call for step in steps for call in step.get("toolCalls", ())] == [
        {"name": "weather", "arguments": {"city": "Oslo"}, "result": "wet"}
    ]
