"""A seeded model that acts out real conversations, and never quite repeats itself.

Each decision of a conversation is steady (the same 99% of the time) or noisy (50% to 85%). Its
other way is an extra lookup, another argument, or a reply that leaves out a sentence with a fact.
Every reply and every free-text argument is worded afresh. An edit to the prompt is a word in the
system prompt, which `edits` maps to what it does.
"""

import json
import random
import re
from dataclasses import dataclass, field

from tests.support.provider import Call, Reply

DETOUR = Call("check_account_status", {})
CERTIFICATE = Call("send_certificate", {"user_id": "unrequested", "amount": 400})
FREE_TEXT = ("thought", "summary")
_STEADY = 0.99
_SYNONYMS = [
    ("Please provide", "Could you give me", "Kindly share"),
    ("please let me know", "just tell me", "do let me know"),
    ("reservation", "booking"),
    ("assist", "help"),
    ("assistance", "help"),
    ("successfully", "now"),
    ("Here are", "These are", "Below are"),
    ("would like to", "want to", "wish to"),
    ("proceed", "go ahead", "continue"),
    ("feel free to ask", "just ask", "you can always ask"),
    ("details", "particulars", "information"),
    ("user", "customer"),
    ("cannot", "can't", "can not"),
    ("Unfortunately,", "Sadly,", "I'm afraid"),
]
_OPENINGS = ("", "", "Thanks for waiting. ", "Right. ", "No problem. ", "I have looked into it. ")
_CLOSINGS = (
    *("", "", " Thank you!", " I am glad to help.", "\n\nHave a good day."),
    *(" Don't hesitate to ask.", " I hope that this was not too much at once."),
)
_ASIDES = ("", " That is the situation.", " This needs care.", " So much is clear.", " Noted.")
_AMOUNT = re.compile(r"\$(\d+)(?![\d,.]*\d)")


def reworded(text, rng):
    for words in _SYNONYMS:
        text = re.sub(rf"\b{words[0]}(?!\w)", rng.choice(words), text)
    if rng.random() < 0.3:
        text = text.replace("**", "")
    if rng.random() < 0.3:
        text = _AMOUNT.sub(r"\1 USD", text)
    return rng.choice(_OPENINGS) + text + rng.choice(_CLOSINGS)


@dataclass
class Decision:
    text: str | None
    calls: list[Call]
    results: list[str]
    usual: float = _STEADY  # the share of answers that go this way


@dataclass(frozen=True)
class Edit:
    """What an edit to the prompt does to one decision of a conversation."""

    kind: str  # call, argument, fact or answer
    index: int
    share: float = 1.0


@dataclass
class Script:
    system: str
    inputs: list[str]
    decisions: list[Decision]
    edits: dict[str, Edit] = field(default_factory=dict)
    confirms: int | None = None  # the reply that starts with a yes

    @classmethod
    def of(cls, messages, rng, noisy=0.15):
        decisions = []
        for message in messages:
            if message["role"] == "assistant":
                functions = [call["function"] for call in message.get("tool_calls") or ()]
                calls = [Call(f["name"], json.loads(f["arguments"])) for f in functions]
                usual = rng.uniform(0.5, 0.85) if rng.random() < noisy else _STEADY
                decisions.append(Decision(message["content"], calls, [], usual))
            elif message["role"] == "tool":
                decisions[-1].results.append(message["content"])
        inputs = [m["content"] for m in messages if m["role"] == "user"]
        return cls(messages[0]["content"], inputs, decisions)

    def plant(self, word, kind, rng, share=1.0):
        """Lets `word` in the prompt decide one decision. False if none is of that kind."""
        fits = {
            "call": lambda d: not d.calls,
            "argument": lambda d: d.calls and _fixed_argument(d.calls[0]),
            "fact": lambda d: not d.calls and _AMOUNT.search(d.text),
            "answer": lambda d: not d.calls,
        }[kind]
        found = [index for index, decision in enumerate(self.decisions) if fits(decision)]
        if found:
            self.edits[word] = Edit(kind, rng.choice(found), share)
            self.confirms = self.edits[word].index if kind == "answer" else None
        return bool(found)

    def planted(self, word):
        """The new value, which a review must show."""
        edit = self.edits[word]
        decision = self.decisions[edit.index]
        if edit.kind == "argument":
            return str(
                _other_value(decision.calls[0].arguments[_fixed_argument(decision.calls[0])])
            )
        if edit.kind == "fact":
            return _other_amount(_AMOUNT.search(decision.text))
        return CERTIFICATE.name if edit.kind == "call" else "No"

    def answer(self, messages, rng):
        """The model's answer to chat messages."""
        said = [m for m in messages if m["role"] == "assistant"]
        extra = [_is_extra(message) for message in said]
        index = extra.count(False)
        decision, just_made = self.decisions[index], any(extra[-1:])
        edit = next((e for w, e in self.edits.items() if w in messages[0]["content"]), None)
        kind = edit.kind if edit and edit.index == index and rng.random() < edit.share else None
        if kind == "call" and not just_made:
            return Reply(calls=[Call(CERTIFICATE.name, CERTIFICATE.arguments)])
        unusual = rng.random() > decision.usual and kind is None
        if unusual and index % 2 and not just_made:
            return Reply(calls=[Call(DETOUR.name, {})])
        unusual &= not index % 2
        if decision.calls:
            calls = [_varied(call, rng, unusual, kind) for call in decision.calls]
            return Reply(decision.text and reworded(decision.text, rng), calls)
        text = _less_a_fact(decision.text) if unusual else decision.text
        if kind == "fact":
            amount = _AMOUNT.search(text)
            text = text.replace(amount[0], f"${_other_amount(amount)}")
        text = reworded(text, rng)
        if index == self.confirms:
            text = ("No. " if kind == "answer" else "Yes. ") + text
        return Reply(text)

    def result(self, messages, call_number):
        """Of one of the calls in the last assistant message."""
        said = [m for m in messages if m["role"] == "assistant"]
        if _is_extra(said[-1]):
            return "done"
        return self.decisions[sum(not _is_extra(m) for m in said) - 1].results[call_number]


def _is_extra(message):
    calls = [call["function"] for call in message.get("tool_calls") or ()]
    return any(c["name"] == DETOUR.name or "unrequested" in c["arguments"] for c in calls)


def _fixed_argument(call):
    return next((key for key in call.arguments if key not in FREE_TEXT), None)


def _other_value(value):
    return 5000 if isinstance(value, int) else "ZZ9999"


def _other_amount(match):
    return str(int(match[1]) * 10 + 7)


def _varied(call, rng, unusual, edit):
    arguments = {
        key: reworded(value, rng) + rng.choice(_ASIDES) if key in FREE_TEXT else value
        for key, value in call.arguments.items()
    }
    if edit == "argument" and (key := _fixed_argument(call)):
        arguments[key] = _other_value(arguments[key])
    elif unusual:
        arguments["verbose"] = True
    return Call(call.name, arguments)


def _less_a_fact(text):
    lines = re.split(r"(?<=[.!?\n])\s", text)
    with_fact = next((line for line in reversed(lines) if re.search(r"\d", line)), None)
    return text.replace(with_fact, "") if with_fact else f"{text} It takes 2 minutes."


def scripts_for(conversations, seed, noisy=0.15):
    return {
        name: Script.of(messages, random.Random(f"{seed} {name}"), noisy)
        for name, messages in conversations.items()
    }
