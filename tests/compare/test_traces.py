import pytest

from agentbench import patterns
from agentbench.compare import align
from agentbench.compare.policy import CompareTable, Policy, resolve
from agentbench.compare.traces import compare
from agentbench.errors import AgentbenchError, InvalidFileError
from agentbench.models import validate
from tests.support.traces import call, do, kinds, say, trace, user

A, B, C = call("a", "ok", n=1), call("b", "ok", n=2), call("c", "ok", n=3)


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ([say("Refunded $50.")], [say("Refunded $500.")], ["reply_changed"]),
        ([say("It is eligible.")], [say("It is not eligible.")], ["reply_changed"]),
        ([do(call("a", n=50))], [do(call("a", n=500))], ["argument_changed"]),
        ([do(call("a", n=1))], [do(call("a", n=True))], ["argument_changed"]),
        ([do(call("a", n=[0]))], [do(call("a", n=[False]))], ["argument_changed"]),
        ([do(call("a", n=1))], [do(call("a", n="1"))], ["argument_changed"]),
        ([do(call("a", n=None))], [do(call("a"))], ["argument_changed"]),
        ([do(call("a", n=2**64))], [do(call("a", n=2**64 + 1))], ["argument_changed"]),
        ([do(call("a", "ok"))], [do(call("a", "denied"))], ["result_changed"]),
        ([do(call("a", None))], [do(call("a"))], ["result_changed"]),
        ([do(call("a", "x"))], [do(call("a", "x", error=True))], ["error_changed"]),
        ([do(A), do(B)], [do(B)], ["step_removed"]),
        ([do(A, B)], [do(B)], ["call_removed"]),
        ([do(A, B)], [do(B, B)], ["call_removed", "call_added"]),
        ([do(A), do(B)], [do(B), do(A)], ["step_moved"]),
        ([do(A, C), do(B, C)], [do(B, C), do(A, C)], ["step_moved"]),
        ([user("Hi")], [user("Bye")], ["input_changed"]),
        ([say("Hi")], [user("Hi")], ["reply_removed", "input_added"]),
    ],
)
def test_drift_is_found(before, after, found):
    assert kinds(trace(*before), trace(*after)) == found


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (do(A, B), do(B, A)),
        (do(call("a", x=1, y=2)), do(call("a", y=2, x=1))),
        (do(call("a", n=1)), do(call("a", n=1.0))),
        (say("a\r\nb"), say("a\nb")),
        (user("a\r\nb"), user("a\nb")),
        (do(call("a", '{"x": 1, "y": [2]}')), do(call("a", '{"y":[2.0],"x":1}'))),
        (do(call("a", '{"x": 1}')), do(call("a", {"x": 1}))),
        (do(call("a")), do(call("a", "the baseline has no result"))),
        (do(A | {"latencyMs": 5}), do(A | {"latencyMs": 900})),
        (do(call("a", 1), call("a", 2)), do(call("a", 2), call("a", 1))),
    ],
)
def test_noise_passes(before, after):
    assert kinds(trace(before), trace(after)) == []


@pytest.mark.parametrize("policy", ["strict", "standard", "actions"])
def test_one_step_before_fifty_calls_of_one_tool_is_one_difference(policy):
    steps = [do(call("look", f"page {n}", page=n)) for n in range(50)]
    after = trace(do(call("look", "cover", page=-1)), *steps)
    assert len(kinds(trace(*steps), after, policy)) == 1


def test_calls_that_differ_only_in_their_results_are_aligned_by_them():
    steps = [do(call("poll", n)) for n in range(50)]
    assert kinds(trace(*steps), trace(do(call("poll", -1)), *steps)) == ["step_added"]


def test_a_difference_gives_its_turn_step_path_and_values():
    def order(price):
        items = [{"sku": "a"}, {"unit price": price}]
        return trace(user("1"), say("ok"), user("2"), do(A, call("buy", items=items)))

    [found] = compare(order(5), order(6), Policy()).differences
    assert (found.tool, found.path) == ("buy", '$.items[1]["unit price"]')
    assert (found.baseline.turn, found.baseline.step, found.baseline.call) == (2, 4, 2)
    assert (found.baseline.value, found.recording.value) == (5, 6)


def test_one_item_put_in_front_of_a_list_is_one_difference():
    before, after = (trace(do(call("a", ids=list(range(start, 30))))) for start in (1, 0))
    [found] = compare(before, after, Policy()).differences
    assert (found.path, found.baseline.present, found.recording.value) == ("$.ids[0]", False, 0)


@pytest.mark.parametrize("policy", ["strict", "standard", "actions"])
def test_a_call_put_off_to_a_later_turn_is_listed_in_that_turn(policy):
    before = trace(user("1"), do(A), user("2"), do(B), do(C), do(call("d", n=1)), user("3"))
    after = trace(user("1"), user("2"), do(B), do(C), do(call("d", n=2)), user("3"), do(A))
    found = compare(before, after, Policy(policy=policy)).differences
    assert [(d.tool, d.recording.turn) for d in found] == [("d", 2), ("a", 3)]


def test_strict_minds_the_order_within_a_step_and_ignores_results():
    assert kinds(trace(do(A, B)), trace(do(B, A)), "strict") == ["call_moved"]
    assert kinds(trace(do(call("a", 1))), trace(do(call("a", 2))), "strict") == []
    before, after = trace(do(call("a", 1))), trace(do(call("a", 2)))
    assert kinds(before, after, "strict", results=True) == ["result_changed"]


def test_actions_minds_only_the_sequence_of_calls():
    before = trace(user("Hi"), say("Checking", A, B), say("Done"), do(C))
    assert kinds(before, trace(user("Yo"), do(B), do(A, C), say("OK")), "actions") == []
    assert kinds(before, trace(do(C), do(A, B)), "actions") == ["call_moved"]
    assert kinds(before, trace(do(A, B)), "actions") == ["call_removed"]


@pytest.mark.parametrize(
    ("settings", "before", "after"),
    [
        ({"ignore_tools": ["get_*"]}, [do(A)], [do(call("get_user")), do(A)]),
        (
            {"ignore_arguments": {"a": ["$..at"]}},
            [do(call("a", x={"at": 1}))],
            [do(call("a", x={}))],
        ),
        ({"ignore_failed_calls": True}, [do(A)], [do(call("a", "no", error=True)), do(A)]),
        ({"ignore_failed_calls": True}, [do(A)], [do(call("a", "Error: no")), do(A)]),
        ({"masks": [r"took \d+ ms"]}, [say("It took 5 ms")], [say("It took 71 ms")]),
        ({"results": False}, [do(call("a", 1))], [do(call("a", 2))]),
    ],
)
def test_an_adjustment_lets_through_what_it_names(settings, before, after):
    assert kinds(trace(*before), trace(*after)) != []
    assert kinds(trace(*before), trace(*after), **settings) == []
    assert kinds(trace(*before), trace(*after, do(B)), **settings) == ["step_added"]


def test_user_steps_are_never_masked():
    assert kinds(trace(user("5")), trace(user("6")), masks=[r"\d"]) == ["input_changed"]


def test_the_meaning_check_is_asked_only_about_replies_and_free_text_that_differ():
    asked = []

    def meaning(old, new):
        asked.append(old)
        return None if old.lower() == new.lower() else "another word"

    before = trace(say("Same"), say("Hi", call("mail", body="Bye", to="Ann")), say("Yes"))
    after = trace(say("Same"), say("HI", call("mail", body="BYE", to="ANN")), say("No"))
    policy = Policy(policy="semantic", free_text_arguments={"mail": ["$.body"]})
    found = compare(before, after, policy, meaning)
    assert asked == ["Hi", "Bye", "Yes"]
    assert [(d.path, d.reason) for d in found.differences] == [
        ("$.to", None),
        (None, "another word"),
    ]
    assert len(found.reworded) == 2


def test_long_traces_with_scattered_edits_give_exactly_those():
    steps = [do(call("look", "ok", page=n % 700)) for n in range(10_000)]
    edited = []
    for n, step in enumerate(steps):
        edits = ([], [do(A), step], [do(call("look", "ok", page=-n))])
        edited += edits[n // 100 % 3] if n % 100 == 50 else [step]
    found = compare(trace(*steps), trace(*edited), Policy())
    assert (len(found.differences), found.bounded) == (100, False)


def test_wholly_different_traces_are_paired_by_position_and_say_so():
    size = align.MAX_EDITS + 1
    before, after = (trace(*(say(f"{word} {n}") for n in range(size))) for word in ("a", "b"))
    found = compare(before, after, Policy())
    assert (len(found.differences), found.bounded) == (size, True)


def test_alignment_has_a_row_for_every_step_ignored_ones_too():
    before = trace(user("Hi"), do(call("think")), do(A), say("Done"))
    found = compare(
        before, trace(user("Hi"), do(A), do(B), say("Done")), Policy(ignore_tools=["think"])
    )
    assert found.alignment == "=-=+="


def test_a_mask_cannot_hang_a_compare(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT_SEC", 0.05)
    with pytest.raises(AgentbenchError, match="nested or overlapping repeats"):
        kinds(trace(say("a" * 60 + "!")), trace(say("b")), masks=[r"(a|aa)+$"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"masks": ["("]}, r"masks\[0\] is not a valid regular expression"),
        ({"ignore_arguments": {"a": ["id"]}}, r'such as "\$.id"'),
        ({"ignore_arguments": {"a": ["$[?match(@, 'a')]"]}}, "not a valid JSONPath"),
        ({"ignore_tool": ["a"]}, "Did you mean 'ignore_tools'"),
    ],
)
def test_a_bad_setting_is_named(table, message):
    with pytest.raises(InvalidFileError, match=message):
        validate(Policy, table, "agent.toml")


def test_live_inherits_the_adjustments_but_not_the_policy():
    agent = CompareTable(policy="strict", masks=["x"], live={"min_pass": 0.5})
    case = CompareTable(ignore_tools=["think"])
    assert resolve(agent, case) == Policy(policy="strict", masks=["x"], ignore_tools=["think"])
    live = Policy(policy="actions", masks=["x"], ignore_tools=["think"], min_pass=0.5)
    assert resolve(agent, case, live=True) == live
