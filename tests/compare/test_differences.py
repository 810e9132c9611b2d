"""A difference names what really changed, and where each side has it."""

import pytest

from agentbench.compare.policy import Policy
from agentbench.compare.traces import compare
from tests.support.traces import call, do, kinds, say, trace, user

POLICIES = pytest.mark.parametrize("policy", ["standard", "actions"])
LOOK, MAIL = call("look", "a mug"), call("mail", "sent")


def differences(before, after, policy="standard"):
    return compare(trace(*before), trace(*after), Policy(policy=policy)).differences


@POLICIES
def test_a_call_that_moves_and_changes_shows_its_changed_argument(policy):
    def run(second, third):
        steps = user("1"), say("Hi"), user("2"), *second, do(LOOK), do(MAIL), say("Sure?")
        return [*steps, user("3"), *third, say("Done")]

    small, large = (do(call("issue_refund", "ok", amount=n)) for n in (50, 5000))
    changed, moved = differences(run([small], []), run([], [large]), policy)
    assert (changed.kind, changed.path, moved.kind) == (
        "argument_changed",
        "$.amount",
        "call_moved",
    )
    assert (changed.baseline.turn, changed.baseline.value) == (2, 50)
    assert (changed.recording.turn, changed.recording.value) == (3, 5000)


def test_what_stood_beside_a_moved_call_is_still_reported():
    before = [say("Paying.", call("pay", n=1), call("log")), do(LOOK), do(MAIL)]
    after = [do(LOOK), do(MAIL), do(call("pay", n=2))]
    assert [(d.kind, d.tool) for d in differences(before, after)] == [
        ("reply_removed", None),
        ("call_removed", "log"),
        ("argument_changed", "pay"),
        ("call_moved", "pay"),
    ]


def test_a_call_that_moves_and_starts_to_fail_shows_both():
    before = trace(do(call("pay", "x")), do(LOOK), do(MAIL))
    after = trace(do(LOOK), do(MAIL), do(call("pay", "x", error=True)))
    assert kinds(before, after) == ["error_changed", "call_moved"]


@POLICIES
@pytest.mark.parametrize("turn", [1, 4, 10])
def test_a_dropped_or_added_call_has_its_own_turn_on_both_sides(policy, turn):
    def run(calls):
        return [s for n in range(1, 11) for s in (user(str(n)), *calls.get(n, ()), say(f"Re {n}"))]

    less, more = run({2: [do(LOOK)]}), run({2: [do(LOOK)], turn: [do(MAIL)]})
    for pair in ((more, less), (less, more)):
        [found] = differences(*pair, policy)
        assert (found.baseline.turn, found.recording.turn) == (turn, turn)


def test_each_side_of_a_list_has_its_own_index():
    def pay(*methods):
        return [do(call("pay", methods=list(methods)))]

    gift, card = {"id": "gift", "amount": 274}, {"id": "card", "amount": 74, "note": "x"}
    found = differences(pay(gift, card), pay({"id": "card", "amount": 348}))
    assert [(d.path, d.baseline_path, d.baseline.value, d.recording.value) for d in found] == [
        ("$.methods[0]", None, gift, None),
        ("$.methods[0].amount", "$.methods[1].amount", 74, 348),
        ("$.methods[1].note", None, "x", None),
    ]


@POLICIES
def test_a_renamed_tool_is_one_difference_and_its_calls_are_still_compared(policy):
    def run(name, last):
        return [do(call(name, "a mug", id=1)), do(MAIL), do(call(name, "a pen", id=last))]

    [renamed] = differences(run("get_order", 2), run("fetch_purchase", 2), policy)
    assert (renamed.kind, renamed.tool) == ("tool_renamed", "fetch_purchase")
    assert (renamed.baseline.value, renamed.recording.value) == ("get_order", "fetch_purchase")
    found = differences(run("get_order", 2), run("fetch_purchase", 3), policy)
    assert [d.kind for d in found] == ["tool_renamed", "argument_changed"]


@pytest.mark.parametrize(
    ("old", "new", "renamed"),
    [
        (call("refund", "ok", id=7), call("issueRefund", "ok", id=7), True),
        (call("approve", "ok", id=7), call("reject", "ok", id=7), False),
        (call("lock_card", {"ok": True}, id=7), call("unlock_card", {"ok": True}, id=7), False),
        (call("get", "a mug", id=7), call("fetch", "a pen", id=7), False),
        (call("get", "a mug", id=7), call("fetch", "a mug", id=8), False),
    ],
)
def test_another_action_is_not_taken_for_a_rename(old, new, renamed):
    expected = ["tool_renamed"] if renamed else ["step_removed", "step_added"]
    assert kinds(trace(do(old)), trace(do(new))) == expected
