"""The published rates that are cheap to measure, on other people's conversations."""

import json
import random
import re

import pytest

from agentbench.semantic.meaning import meaning_check
from benchmarks import actions

pytestmark = pytest.mark.corpus


def test_the_actions_policy_meets_its_targets(shared):
    pairs = list(actions.pairs(shared / "corpus"))
    writing = [pair for pair in pairs if pair.writes]
    for policy, scope in ((actions.ACTIONS, pairs), (actions.LESS_FAILURES, writing)):
        for rewarded in (True, False):
            group = [pair for pair in scope if pair.rewarded == rewarded]
            assert actions.correct(group, policy) >= 0.9 * len(group) > 0


def test_any_digit_changed_in_a_real_reply_is_found_without_the_model(shared, tmp_path):
    replies = [
        message["content"]
        for path in sorted((shared / "corpus" / "trajectories").glob("*.json"))
        for message in json.loads(path.read_bytes())
        if message["role"] == "assistant" and re.search(r"\$\d", message.get("content") or "")
    ]
    check, rng = meaning_check("no-model", tmp_path), random.Random(7)
    for reply in rng.sample(replies, 150):
        # A list's own numbering is markup.
        prose = re.sub(r"(?m)^ *\d+\.", lambda marker: " " * len(marker[0]), reply)
        at = rng.choice([digit.start() for digit in re.finditer(r"\d", prose)])
        digit = (int(reply[at]) + rng.randint(1, 9)) % 10
        assert check(reply, f"{reply[:at]}{digit}{reply[at + 1 :]}"), (reply, at)
