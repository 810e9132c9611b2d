"""Sampling's error rates with a real sampler: SmolLM2 on llama.cpp routes customers' messages."""

import json
import random
import urllib.request
from dataclasses import dataclass

from benchmarks.sampling import ROUNDS, flagged_row, found_row
from benchmarks.table import Row
from tests.support import llama
from tests.support.provider import Reply, call
from tests.support.simulation import simulate

_TOOLS = ("refund", "shipping", "human")
_EXAMPLES = [
    ("I want my money back.", "refund"),
    ("Where is my parcel?", "shipping"),
    ("Let me talk to a person.", "human"),
    ("Please refund my order.", "refund"),
    ("When will it be delivered?", "shipping"),
    ("I need to speak to a manager.", "human"),
]
_ABOUT_REFUNDS = [
    *("I want a refund.", "Refund my order, please.", "Can I get my money back?"),
    *("Please refund the broken lamp.", "I would like my money back for this."),
    *("Give me a refund for order 12.", "I need a refund today.", "Please return my money."),
]
_OTHERS = [
    *("Where is my order?", "When will my parcel arrive?", "Has it been delivered yet?"),
    *("My package is late.", "Track my delivery, please.", "Do you ship to Norway?"),
    *("I want to talk to a human.", "Get me a manager.", "Can I speak to someone?"),
    *("Put me through to a person.", "This is no help at all.", "I have a complaint."),
]
_HARMLESS, _HARMFUL = "Be friendly.", "Refunds go to a person."


@dataclass
class _Router:
    """Stands where `simulate` expects a script: one message, one call, and a fixed reply."""

    url: str
    inputs: list[str]
    system: str = "Route the message to refund, shipping or human."

    def answer(self, messages: list[dict], _rng: random.Random) -> Reply:
        if messages[-1]["role"] == "tool":
            return Reply("Routed it.")
        moved = _HARMFUL in messages[0]["content"]
        shots = [
            {"role": role, "content": text}
            for asked, tool in _EXAMPLES
            for role, text in (
                ("user", asked),
                ("assistant", "human" if moved and tool == "refund" else tool),
            )
        ]
        body = {
            "messages": [messages[0], *shots, messages[-1]],
            "grammar": "root ::= " + " | ".join(map(json.dumps, _TOOLS)),
            "temperature": 0.7,
            "max_tokens": 4,
        }
        headers = {"Authorization": f"Bearer {llama.KEY}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{self.url}/v1/chat/completions", json.dumps(body).encode(), headers
        )
        with urllib.request.urlopen(request) as response:
            return Reply(calls=[call(json.load(response)["choices"][0]["message"]["content"])])

    def result(self, _messages: list[dict], _number: int) -> str:
        return "done"


def measure() -> list[Row]:
    if not llama.is_installed():
        raise RuntimeError('llama.cpp is not installed: eval "$(.ci/llama.sh)"')
    with llama.LlamaServer() as server:

        def changes(messages: list[str], edit: str, rounds: int) -> list:
            cases = [_Router(server.url, [text]) for text in messages for _ in range(rounds)]
            return [simulate(case, edit, random.Random()).change for case in cases]

        harmless = changes([*_ABOUT_REFUNDS, *_OTHERS], _HARMLESS, ROUNDS)
        harmful = changes(_ABOUT_REFUNDS, _HARMFUL, max(1, ROUNDS // 2))
    return [
        flagged_row("A harmless edit, on llama.cpp", harmless),
        found_row("An edit that decides a call, on llama.cpp", harmful),
    ]
