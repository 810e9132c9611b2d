import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import agent, call, real_conversations, user

ASK = user("Go")
OLD_ID, NEW_ID = "0b9f6c1e-3a57-4d2b-9c1a-7e5f2d8a4b60", "f41c2a9d-86be-4f03-a7d5-19c0e3b7d582"


@pytest.fixture
def drift(reports, show):
    def drift(baseline, recording, address="", **fields):
        reports.case("a/case", baseline, recording, **fields)
        return show(f"case=a/case&{address}")

    return drift


def marks(page):
    return page.locator("del").all_inner_texts(), page.locator("ins").all_inner_texts()


def turns(count, reply="Answer"):
    return [s for n in range(count) for s in (user(f"Question {n}"), agent(f"{reply} {n}"))]


def test_an_inserted_step_leaves_the_rest_side_by_side(drift):
    steps = [ASK, agent("", call("look_up")), agent("Done")]
    page = drift(steps, [ASK, agent("", call("check_fraud")), *steps[1:]])
    page.keyboard.press("u")
    sides = """steps => steps.map(step => ['baseline', 'recording'].map(
        side => step.querySelector(`.${side} :is(.said, .tool)`)?.textContent ?? null))"""
    assert page.locator(".step").evaluate_all(sides) == [
        ["Go", "Go"],
        [None, "check_fraud"],
        ["look_up", "look_up"],
        ["Done", "Done"],
    ]
    expect(page.locator(".change-tag")).to_have_text("added1")


@pytest.mark.parametrize(
    ("before", "after", "gone", "come"),
    [
        ("It is **49.99** in 3 days", "It is **59.99** in 3 days", ["49.99"], ["59.99"]),
        ("You may cancel", "You may not cancel", [], ["not"]),
        ("退款已经完成", "退款尚未完成", ["已经"], ["尚未"]),
        ("1. Pay\n2. Go", "1. Pay\n3. Go", ["2"], ["3"]),
        ("[Pay](pay/here)", "[Pay](pay/there)", ["here"], ["there"]),
        ("Pay now", "Pay\u200b now", [], ["\\u200b"]),
    ],
)
def test_only_the_changed_words_are_marked(drift, before, after, gone, come):
    assert marks(drift([ASK, agent(before)], [ASK, agent(after)])) == (gone, come)


def test_a_change_that_markdown_would_hide_is_shown_raw(drift):
    page = drift([ASK, agent("Pay *now*")], [ASK, agent("Pay _now_")])
    expect(page.locator(".changed .said")).to_have_text(["Pay *now*", "Pay _now_"])
    expect(page.locator(".change-tag").first).to_contain_text("formatting only")


def test_replies_are_markdown_with_a_raw_view(drift):
    page = drift([ASK, agent("**Total**: 5")], [ASK, agent("**Total**: 6")])
    expect(page.locator(".recording .said strong")).to_have_text("Total")
    page.get_by_role("button", name="Raw text").click()
    expect(page.locator(".recording.changed .said")).to_have_text("**Total**: 6")
    assert marks(page) == (["5"], ["6"])


def test_a_volatile_id_is_not_marked_even_beside_a_real_change(drift):
    def steps(ticket, days):
        opened = call("open_ticket", {"id": ticket, "days": days})
        return [ASK, agent("", opened), agent(f"Ticket {ticket} takes {days} days")]

    page = drift(steps(OLD_ID, 3), steps(NEW_ID, 5))
    page.keyboard.press("e")
    assert marks(page) == (["3", "3"], ["5", "5"])
    expect(page.locator(".noise")).to_have_text([OLD_ID, NEW_ID])
    expect(page.locator(".json .marked")).to_have_text(['"days": 3', '"days": 5'])


def test_a_constant_id_that_changed_is_marked(drift):
    page = drift([ASK, agent(f"Account {OLD_ID}")], [ASK, agent(f"Account {NEW_ID}")])
    assert marks(page) == ([OLD_ID], [NEW_ID])


def test_a_call_shows_its_changed_path_and_expands_with_its_partner(drift):
    def steps(*items):
        return [ASK, agent("", call("price", json.dumps({"unit list": items}), currency="EUR"))]

    tea = {"name": "green tea", "note": "loose leaves"}
    page = drift(steps(tea | {"cost": 4}), steps("gift", tea | {"cost": 6}))
    paths = page.locator(".recording .path code")
    expect(paths).to_have_text(['$["unit list"][0]', '$["unit list"][1].cost'])
    expect(page.locator(".json")).to_have_count(0)
    page.locator(".baseline summary").click()
    expect(page.locator(".recording .call-body")).to_contain_text('"currency": "EUR"')
    expect(page.locator(".baseline .marked")).to_have_text(['"cost": 4'])
    expect(page.locator(".recording .marked")).to_have_text(['"gift",', '"cost": 6'])


def test_parallel_calls_face_their_partners_whatever_their_order(drift):
    rome, oslo = call("weather", city="Rome"), call("weather", city="Oslo")
    page = drift([ASK, agent("", rome, oslo)], [ASK, agent("", call("clock"), oslo, rome)])
    tools = "all => all.map(p => [...p.querySelectorAll('.preview')].map(e => e.textContent))"
    assert page.locator(".pair.calls").evaluate_all(tools) == [
        ['city: "Rome"'] * 2,
        ['city: "Oslo"'] * 2,
        [""],
    ]


def test_integers_too_long_for_javascript_keep_their_digits(drift):
    page = drift(*([ASK, agent("", call("pay", to=2**63 + n))] for n in (1, 2)))
    assert marks(page) == ([str(2**63 + 1)], [str(2**63 + 2)])


def test_a_call_that_now_fails_is_open_at_its_error(drift):
    failed = call("pay", "card declined") | {"error": True}
    page = drift([ASK, agent("", call("pay"))], [ASK, agent("", failed)])
    expect(page.locator(".recording.changed")).to_contain_text("outcome changed")
    expect(page.locator(".recording").get_by_text("card declined")).to_be_visible()


def test_unchanged_stretches_are_folded_until_asked_for(drift):
    changed = turns(9)
    changed[9] = agent("Another answer")
    page = drift(turns(9), changed)
    expect(page.locator(".fold")).to_have_text(["8 unchanged steps"] * 2)
    expect(page.locator(".turn")).to_have_text(["Turn 5"])
    page.locator(".fold").first.click()
    expect(page.locator(".step")).to_have_count(10)
    page.keyboard.press("u")
    expect(page.locator(".step")).to_have_count(18)


def test_what_the_policy_ignores_is_never_marked(drift):
    baseline = [ASK, agent("Looking", call("find", q=1)), agent("Found one")]
    recording = [ASK, agent("One moment"), agent("", call("find", q=2)), agent("Here it is")]
    page = drift(baseline, recording, policy={"policy": "actions"})
    page.keyboard.press("u")
    assert marks(page) == (["1"], ["2"])
    expect(page.locator(".step").last).to_contain_text("ignored")


def test_the_meaning_check_is_shown_whether_it_passed_or_not(drift):
    page = drift(
        [ASK, agent("Sure"), ASK, agent("It is free")],
        [ASK, agent("Of course"), ASK, agent("It is not free")],
        policy={"policy": "semantic"},
        meaning=lambda _, new: "a negation changed" if "not" in new else None,
    )
    expect(page.locator(".recording .change-tag")).to_have_text(
        ["reworded, same meaning", "changed1"]
    )
    expect(page.locator(".reason")).to_have_text("a negation changed")


def test_a_long_trace_is_drawn_in_part_but_any_difference_can_be_reached(drift):
    page = drift(turns(1000), turns(1000, "Reply"), "diff=900")
    expect(page.locator(".recording.current")).to_contain_text("Reply 899")
    expect(page.locator(".recording.current")).to_be_in_viewport()
    assert page.locator(".step").count() < 400
    page.keyboard.press("r")
    expect(page.locator("main").get_by_text("Reply 899")).to_be_in_viewport()


def test_a_change_at_the_end_of_a_very_long_reply_is_marked(drift):
    start = "Many words come first. " * 2000
    assert marks(drift([ASK, agent(f"{start}Yes")], [ASK, agent(f"{start}No")])) == (
        ["Yes"],
        ["No"],
    )


@pytest.mark.parametrize("side", ["baseline", "recording"])
def test_a_new_or_removed_case_shows_its_one_trace(drift, side):
    page = drift(**{"baseline": None, "recording": None, side: turns(2)})
    expect(page.locator(".column strong")).to_have_text([side.title()])
    expect(page.locator(".step")).to_have_count(4)


@pytest.mark.corpus
@pytest.mark.parametrize("policy", ["standard", "actions"])
def test_every_difference_between_real_trials_has_its_place(shared, reports, show, policy):
    traces = real_conversations(shared)
    for name in [name for name in traces if name.endswith("gpt_4o-0")][:12]:
        reports.case(f"a/{name}", traces[name], traces[name[:-1] + "1"], policy={"policy": policy})
    page = show()
    for case in reports.cases:
        page.evaluate("name => location.hash = `case=${name}`", case.name)
        expect(page.locator("main h1")).to_have_text(case.name)
        shown = page.locator(".rows a.number").all_text_contents()
        assert set(map(int, shown)) == set(range(1, len(case.differences) + 1))
    assert sum(len(case.differences) for case in reports.cases) > 20
