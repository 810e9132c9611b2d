import pytest

from tests.support.rules import loosened, problems, run_of

LOOK = ("lookup_order", {"id": "1234"})
REFUND = ("issue_refund", {"amount": 50.0, "card": {"last": "42", "saved": True}, "tags": [1, 2]})


@pytest.mark.parametrize(
    "rules",
    [
        '["lookup_order", "issue_refund"]',
        '["lookup_*", "*_refund"]',
        '[{ name = "issue_refund", arguments = { amount = 50 }, times = 1 }]',
        '[{ name = "issue_refund", arguments = { card = { saved = true }, tags = [1, 2] } }]',
        '[{ name = "lookup_order", times = 2 }, { name = "delete", times = 0 }, "issue_refund"]',
        '["lookup_order", "issue_refund", "lookup_order"]',
    ],
)
def test_calls_that_were_made_pass(rules):
    assert problems(f"expect.calls = {rules}", run_of([LOOK, REFUND], [LOOK])) == []


@pytest.mark.parametrize(
    ("rules", "problem"),
    [
        ('["issue_refund", "lookup_order"]', "call lookup_order after issue_refund, but called"),
        ('["lookup_order", "lookup_order"]', "call lookup_order after lookup_order"),
        ('["issue_refnud"]', "but called lookup_order, issue_refund. Did you mean 'issue_refund'?"),
        (
            '[{ name = "issue_*", arguments = { amount = 5, card.last = "42" } }]',
            "the nearest call of issue_refund had amount = 50.0, not 5.",
        ),
        ('[{ name = "lookup_order", arguments = { id = 1234 } }]', 'had id = "1234", not 1234'),
        ('[{ name = "issue_refund", arguments = { card.saved = 1 } }]', "saved = true, not 1"),
        ('[{ name = "issue_refund", arguments = { tags = [1] } }]', "tags = [1, 2], not [1]"),
        ('[{ name = "issue_refund", arguments = { why = "x" } }]', "had no why"),
        ('[{ name = "issue_refund", times = 2 }]', "call issue_refund twice, not once"),
        ('[{ name = "*", times = 1 }]', "call * once, not twice"),
        ('[{ name = "issue_refund", times = 0 }]', "0 times, not once"),
    ],
)
def test_a_failure_shows_the_rule_and_the_nearest_call(rules, problem):
    [found] = problems(f"expect.calls = {rules}", run_of([LOOK, REFUND]))
    assert problem in found


def test_a_run_that_was_cut_short_fails_only_by_too_many_calls():
    rules = 'expect.calls = ["issue_refund", { name = "lookup_order", times = 2 }]'
    assert problems(rules, run_of([LOOK], partial=True)) == []
    assert len(problems(rules, run_of([LOOK] * 3, partial=True))) == 1


def test_the_agents_expectation_holds_beside_the_cases_own():
    agent = {"expect": {"calls": ["issue_refund"]}}
    assert problems('expect.calls = ["lookup_order"]', run_of([LOOK, REFUND]), **agent) == []
    assert len(problems('expect.calls = ["lookup_order"]', run_of([LOOK]), **agent)) == 1


@pytest.mark.parametrize(
    ("tight", "loose"),
    [
        ('["a", "b"]', '["b"]'),
        ('["a"]', "[]"),
        ('["send_gift"]', '["send_*"]'),
        ('["send_g*"]', '["send_*"]'),
        ('[{ name = "a", arguments = { n = 1 } }]', '["a"]'),
        ('[{ name = "a", times = 1 }]', '["a"]'),
    ],
)
def test_an_edit_is_listed_only_if_it_lets_more_through(tight, loose):
    assert loosened(f"expect.calls = {tight}", f"expect.calls = {loose}") == ["expect.calls"]
    assert loosened(f"expect.calls = {loose}", f"expect.calls = {tight}") == []
