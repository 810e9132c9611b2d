import shlex

import pytest
from playwright.sync_api import expect

from tests.support.browser import REVIEW_ID, agent, call, user

ASK = user("Refund order 7")
ORIGIN = {
    "name": "agentbench",
    "repository": "octo/shop",
    "repository_id": 1,
    "pull_request": 12,
    "head_sha": "a" * 40,
    "tested_sha": "a" * 40,
    "run_id": 3,
    "attempt": 1,
}


@pytest.fixture(autouse=True)
def cases(reports):
    hello = [user("Hello"), agent("Grüß & <friend>")]
    reports.case("shop/hello", hello, hello)
    reports.case(
        "shop/refund",
        [ASK, agent("", call("issue_refund", amount=5)), agent("Refunded 5 dollars")],
        [ASK, agent("", call("issue_refund", amount=9)), agent("Refunded 9 dollars")],
    )
    reports.case("shop/thanks", [user("Bye"), agent("Thank you")], [user("Bye"), agent("Thanks")])
    reports.case("mail/first", None, [user("Any mail?"), agent("None")])
    reports.case("mail/crash", None, None, verdict="error", log=b"KeyError: 'inbox'")


def listed(page):
    return page.locator("nav .name")


def title(page):
    return page.locator("main h1")


def test_cases_are_listed_by_verdict_with_passes_last(show):
    page = show()
    groups = {
        group.get_attribute("aria-label"): group.locator(".name").all_inner_texts()
        for group in page.locator("nav section").all()
    }
    assert groups == {
        "error": ["mail/crash"],
        "actions changed": ["shop/refund"],
        "new": ["mail/first"],
        "wording only": ["shop/thanks"],
        "passed": ["shop/hello"],
    }
    assert list(groups)[-1] == "passed"


def test_verdict_filters_add_up_and_survive_a_reload(show):
    page = show()
    page.get_by_role("button", name="drifted").click()
    expect(listed(page)).to_have_text(["shop/refund", "shop/thanks"])
    page.get_by_role("button", name="passed").click()
    page.reload()
    expect(listed(page)).to_have_text(["shop/refund", "shop/thanks", "shop/hello"])
    page.get_by_role("button", name="drifted").click()
    expect(listed(page)).to_have_text(["shop/hello"])


def test_search_wants_every_word_in_a_name_or_a_changed_tool(show):
    page = show()
    search = page.get_by_role("searchbox")
    search.fill("SHOP th")
    expect(listed(page)).to_have_text(["shop/thanks"])
    search.fill("issue_ref")
    expect(listed(page)).to_have_text(["shop/refund"])
    search.fill("(nothing")
    page.get_by_role("button", name="Clear the filters").click()
    expect(listed(page)).to_have_count(5)


@pytest.mark.parametrize(
    ("query", "found"), [('"grüß & <friend"', "shop/hello"), ("keyerror", "mail/crash")]
)
def test_search_can_look_inside_conversations_and_logs(show, query, found):
    page = show()
    page.get_by_role("searchbox").fill(query)
    expect(listed(page)).to_have_count(0)
    page.get_by_label("Also in conversations and logs").check()
    expect(listed(page)).to_have_text([found])


def test_keys_walk_the_filtered_cases_and_their_differences(show):
    page = show("verdict=drifted")
    page.keyboard.press("j")
    expect(title(page)).to_have_text("shop/refund")
    for key, position in [("n", "1 of 2"), ("n", "2 of 2"), ("n", "1 of 2"), ("p", "2 of 2")]:
        page.keyboard.press(key)
        expect(page.locator(".position")).to_have_text(position)
    expect(page.locator(".current ins")).to_have_text("9")
    page.keyboard.type("jj")
    expect(title(page)).to_have_text("shop/thanks")
    page.keyboard.press("k")
    expect(page.locator("[aria-current] .name")).to_have_text("shop/refund")
    page.keyboard.press("o")
    expect(page.locator(".overview")).to_be_visible()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next difference")


def test_typing_a_search_presses_no_shortcut(show):
    page = show()
    page.keyboard.type("/thanks")
    expect(page.get_by_role("searchbox")).to_have_value("thanks")
    expect(page.locator(".overview")).to_be_visible()
    page.keyboard.press("Enter")
    page.keyboard.press("j")
    expect(title(page)).to_have_text("shop/thanks")


def test_a_difference_has_a_link_that_opens_it_afresh(show):
    page = show("case=shop/refund")
    link = page.get_by_role("link", name="argument changed").first
    address = link.evaluate("link => link.href")
    assert address.endswith("#case=shop/refund&diff=1")
    page.goto("about:blank")
    page.goto(address)
    expect(page.locator(".current .value")).to_have_text(["5", "9"])


def test_back_returns_to_the_previous_case(show):
    page = show("case=shop/hello")
    page.locator("nav").get_by_role("link", name="mail/first").click()
    expect(title(page)).to_have_text("mail/first")
    page.go_back()
    expect(title(page)).to_have_text("shop/hello")


def test_a_link_to_no_case_says_so(show):
    expect(show("case=shop/gone&diff=9").locator("main")).to_contain_text(
        "no case called shop/gone"
    )


def test_a_case_far_down_a_long_list_is_listed_when_opened(show, reports):
    for number in range(400):
        reports.case(f"many/n{number:03}", None, None, verdict="skipped")
    page = show("case=many/n250")
    expect(page.locator("[aria-current]")).to_be_in_viewport()
    page.locator("nav .more").click()
    expect(listed(page)).to_have_count(405)


def test_selected_cases_build_a_command_to_copy(show):
    page = show()
    expect(page.get_by_role("region", name="Bless")).to_be_hidden()
    page.get_by_label("Bless shop/thanks").check()
    page.locator("nav").get_by_role("link", name="shop/refund").click()
    expect(title(page)).to_have_text("shop/refund")
    page.keyboard.type("xc")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = f"agentbench bless shop/refund shop/thanks --review-id {REVIEW_ID}"
    assert page.evaluate("navigator.clipboard.readText()") == command
    page.reload()
    expect(page.get_by_label("Bless all under wording only")).to_be_checked()
    page.get_by_label("Bless all under new").check()
    expect(page.locator(".bless-text")).to_have_text(
        f"agentbench bless --all --review-id {REVIEW_ID}"
    )
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("input.select:checked")).to_have_count(0)


def test_a_pull_requests_report_offers_the_comment_first(show):
    page = show(origin=ORIGIN)
    page.get_by_label("Bless shop/refund").check()
    expect(page.locator(".bless-text")).to_have_text(f"/bless {REVIEW_ID} shop/refund")
    page.get_by_role("button", name="Command").click()
    expect(page.locator(".bless-text")).to_contain_text("agentbench bless shop/refund")


def test_the_command_names_a_report_that_is_not_the_last(show, tmp_path):
    page = show(folder="my download")
    page.get_by_label("Bless shop/refund").check()
    words = shlex.split(page.locator(".bless-text").inner_text())
    assert words[3:5] == ["--from", str(tmp_path / "my download")]


def test_only_what_can_be_blessed_can_be_selected(show, reports):
    reports.case("shop/cut", None, [ASK], unblessable="it was cut short by --max-steps")
    page = show("case=shop/cut")
    page.keyboard.press("x")
    expect(page.locator("main")).to_contain_text("cut short by --max-steps")
    expect(page.get_by_role("region", name="Bless")).to_be_hidden()
    expect(page.locator(".entry:has(input) .name")).to_have_count(3)


def test_a_file_name_is_one_word_of_the_command(show, reports):
    name = "bench/it's $(two) `words`; *"
    reports.case(name, None, [ASK])
    page = show()
    page.get_by_label(f"Bless {name}").check()
    assert shlex.split(page.locator(".bless-text").inner_text())[2:-2] == [name]


def test_the_theme_follows_the_system_until_it_is_switched(show):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    page = show()
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.keyboard.press("t")
    page.reload()
    expect(title(page)).to_be_visible()
    assert not is_dark()


def test_a_narrow_window_shows_the_list_or_a_case_and_never_scrolls_sideways(show, page):
    page.set_viewport_size({"width": 360, "height": 700})
    show().locator("nav").get_by_role("link", name="shop/refund").click()
    expect(page.locator("nav")).to_be_hidden()
    expect(page.locator(".said.user:visible")).to_have_count(1)
    before, after = (page.locator(f".said {tag}").bounding_box() for tag in ("del", "ins"))
    assert before["y"] < after["y"]
    assert page.locator("html, main").evaluate_all("all => all.every(e => e.scrollWidth <= 360)")
    page.get_by_role("link", name="All cases").click()
    expect(page.locator("nav")).to_be_visible()


def test_nothing_is_told_by_colour_alone(show):
    page = show("case=shop/refund")
    shapes = page.locator(".chip path").evaluate_all("all => all.map(p => p.getAttribute('d'))")
    assert len(set(shapes)) == 4
    expect(page.locator(".said del")).to_have_css("text-decoration-line", "line-through")
    expect(page.locator(".said ins")).to_have_css("text-decoration-line", "underline")
    signs = "all => all.map(cell => getComputedStyle(cell, '::before').content)"
    assert page.locator(".cell.changed").evaluate_all(signs) == ['"−"', '"+"'] * 2
