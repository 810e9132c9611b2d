from playwright.sync_api import expect

from tests.support.browser import agent, call, user

STEPS = [user("Go"), agent("", call("look_up")), agent("Done")]
PROMPT = "\n".join(f"Rule {number}: be kind." for number in range(30))
MISS = {
    "request": 2,
    "causes": [
        {
            "subject": "system_prompt",
            "before": PROMPT,
            "after": PROMPT.replace("15: be kind", "15: be brief"),
        }
    ],
}


def region(page, name):
    return page.get_by_role("region", name=name)


def test_a_miss_is_a_diff_of_its_cause(reports, show):
    reports.case("a/one", STEPS, None, verdict="stale", miss=MISS, problems=["Run `it` again."])
    page = show("case=a/one")
    miss = region(page, "request 2")
    expect(miss).to_contain_text("system prompt")
    expect(miss.locator("del, ins")).to_have_text(["kind", "brief"])
    expect(miss).not_to_contain_text("Rule 0")
    miss.get_by_role("button", name="13 unchanged lines").click()
    expect(miss).to_contain_text("Rule 0")
    expect(page.locator(".callout code")).to_have_text("it")


def test_the_overview_shows_a_shared_cause_once(reports, show):
    for name in ("a/one", "a/two"):
        reports.case(name, STEPS, None, verdict="stale", miss=MISS)
    page = show()
    expect(page.locator("main ins")).to_have_text(["brief"])
    expect(page.locator("[data-key=cause] a")).to_have_text(["a/one", "a/two"])


def test_the_overview_selects_the_cases_that_share_a_change(reports, show):
    for name in ("a/one", "a/two"):
        reports.case(name, STEPS, [STEPS[0], agent("", call("check_fraud")), *STEPS[1:]])
    reports.case("a/three", STEPS, [*STEPS[:2], agent("Finished")])
    page = show()
    page.locator(".finding", has_text="check_fraud").get_by_role("checkbox").check()
    expect(page.locator(".bless-text")).to_contain_text("bless a/one a/two --review-id")


def test_a_run_that_is_incomplete_does_not_look_green(reports, show):
    reports.case("a/one", STEPS, STEPS)
    page = show(expected=["a/one", "a/vanished"], problems=["Shard 2 of 2 is missing."])
    expect(page.locator("main h1")).to_have_attribute("data-verdict", "failed")
    expect(page.locator("main")).to_contain_text("Shard 2 of 2 is missing.")
    expect(page.locator("main")).to_contain_text("a/vanished")


def test_the_only_case_to_review_is_opened_at_once(reports, show):
    reports.case("a/one", STEPS, STEPS).case("a/two", None, STEPS)
    expect(show().locator("main h1")).to_have_text("a/two")


def test_a_log_is_shown_from_its_end(reports, show):
    log = b"".join(b"line %d\n" % n for n in range(500)) + b"\x1b[31mKeyError\x1b[0m: \xff\n"
    reports.case("a/one", None, None, verdict="error", log=log)
    shown = region(show("case=a/one"), "Log")
    expect(shown).to_contain_text("KeyError: \\xff")
    expect(shown).not_to_contain_text("line 17\n")
    shown.get_by_text("301 earlier lines").click()
    expect(shown.locator("pre").first).to_contain_text("line 0")


def test_usage_stands_against_the_baseline_and_the_budget(reports, show):
    reports.case(
        "a/one",
        STEPS,
        STEPS,
        verdict="failed",
        usage={"input_tokens": 1400, "output_tokens": 100, "cost_usd": 0.003, "latency_ms": 900},
        baseline_usage={"input_tokens": 1000, "cost_usd": 0.004, "latency_ms": 1800},
        configuration={"budget": {"max_tokens": 1200, "max_cost_usd": 0.5}},
    )
    tiles = show("case=a/one").locator(".tile").all_inner_texts()
    assert [tile.split("\n") for tile in tiles] == [
        ["Tokens", "1,500+50%", "baseline 1,000", "over the budget of 1,200"],
        ["Cost", "$0.0030−25%", "baseline $0.0040", "budget $0.5000"],
        ["Latency", "900 ms−50%", "baseline 1.8 s"],
    ]


def test_a_run_that_broke_off_claims_no_saving(reports, show):
    reports.case("a/one", STEPS, None, verdict="stale", usage={}, baseline_usage={"tool_calls": 1})
    expect(show("case=a/one").locator(".tile")).to_have_count(0)


def test_the_overview_adds_up_usage(reports, show):
    for name in ("a/one", "a/two"):
        reports.case(name, STEPS, STEPS, usage={"tool_calls": 3}, baseline_usage={"tool_calls": 2})
    expect(show().locator("main")).to_contain_text("tool calls 4 → 6")


def test_the_timeline_draws_each_call_to_scale(reports, show):
    timeline = [
        {"kind": "model", "name": "gpt", "turn": 1, "start_ms": 0, "duration_ms": 750},
        {"kind": "tool", "name": "look_up", "turn": 1, "start_ms": 750, "duration_ms": 250},
    ]
    reports.case("a/one", STEPS, STEPS, timeline=timeline)
    page = show("case=a/one")
    expect(page.locator(".span-name")).to_have_text(["modelgpt", "toollook_up"])
    model, tool = (bar.bounding_box() for bar in page.locator(".bar").all())
    assert round(model["width"] / tool["width"], 1) == 3
    assert abs(model["x"] + model["width"] - tool["x"]) < 1


def test_a_trace_that_times_its_calls_has_a_timeline(reports, show):
    reports.case("a/one", None, [user("Go"), agent("", call("look_up") | {"latencyMs": 40})])
    expect(region(show("case=a/one"), "Timeline").locator(".latency")).to_have_text("40 ms")


def test_a_flaky_case_shows_what_varied_and_the_setting_that_covers_it(reports, show):
    runs = [[user("Go"), agent("", call("roll", seed=seed))] for seed in (1, 2)]
    unstable = reports.case("a/runs", *runs).cases[0].differences
    repeats = {"runs": 5, "matched": 3, "proposal": "[compare]", "gives_up": ["a changed seed"]}
    reports.case("a/one", None, runs[0], verdict="flaky", unstable=unstable, repeats=repeats)
    page = show("case=a/one")
    expect(region(page, "Two runs").locator("del, ins")).to_have_text(["1", "2"])
    for text in ("Matched 3 of 5 runs", "[compare]", "a changed seed"):
        expect(region(page, "Repeats")).to_contain_text(text)


def test_the_judge_links_to_its_step(reports, show):
    judgement = {"answer": "issue", "reason": "It gave no amount.", "step": 3}
    reports.case("a/one", STEPS, STEPS, verdict="failed", judgement=judgement)
    page = show("case=a/one")
    expect(region(page, "Judge")).to_contain_text("It gave no amount.")
    page.get_by_role("link", name="Go to step 3").click()
    expect(page.locator(".step.current")).to_contain_text("Done")


def test_a_damaged_trace_costs_only_its_own_case(reports, show):
    reports.case("a/one", None, STEPS).case("a/two", None, STEPS)
    reports.files["a/recordings/one.json"] = b'{"steps": [</div><!--'
    page = show("case=a/one")
    expect(page.locator(".callout")).to_contain_text("a/recordings/one.json")
    page.keyboard.press("j")
    expect(page.locator(".step")).to_have_count(3)


def test_a_trace_in_utf_16_is_shown(reports, show):
    text = '{"name": "one", "steps": [{"kind": "user", "content": "Grüße \\ud83d"}]}'
    reports.case("a/one", None, text.encode("utf-16"))
    expect(show("case=a/one").locator(".said")).to_have_text("Grüße \\ud83d")
