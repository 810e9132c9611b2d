import json

import pytest

from tests.support.action import DRIFTED_AGENT, DRIFTED_FILES, SHOP, perform, reactions, say
from tests.support.fake_github import BOT
from tests.support.fake_github_jobs import commented, labeled, pushed


def test_bless_commits_exactly_the_reviewed_bytes_and_the_next_check_is_green(hub, pull, checked):
    before = hub.head(pull)
    done = say(hub, pull, f"/bless {checked.review_id}\r\nThanks!", workflow="agentbench.yml")
    after, files = hub.head(pull), hub.repository.files("feature")
    assert (done.code, reactions(done), done.outputs["commit"]) == (0, {"+1"}, after)
    assert hub.repository.commits_since(before, after) == [after]
    assert hub.repository.changed(before, after) == DRIFTED_FILES
    for case in ("hours", "refund"):
        reviewed = checked.files[f"shop/recordings/{case}.json"]
        assert files[f"{SHOP}/baselines/{case}.json"] == reviewed
    message = hub.repository.message(after)
    assert "Blessed-by: writer" in message and checked.review_id in message
    assert f"/runs/{checked.job.run['id']}/" in message
    assert (hub.state(pull), hub.status(after)["description"]) == ("success", "2 blessed, 1 passed")
    [comment] = pull.posted
    assert after in comment and "Approve workflows to run" in comment and "/bless" not in comment
    assert list(done.job.workspace.iterdir()) == []

    assert perform(pushed(hub, pull)).code == 0
    assert hub.state(pull) == "success"
    assert "500" in pull.posted[0], "the record of what changed stays"


def test_partial_blesses_add_up_to_green_and_a_repeat_commits_nothing(hub, pull, checked):
    start = hub.head(pull)
    first = commented(hub, pull, "/bless shop/refund")
    waiting = commented(hub, pull, "/agentbench bless shop", "lead")
    assert perform(first).code == 0
    assert hub.repository.changed(start, "feature") == [f"{SHOP}/baselines/refund.json"]
    assert hub.state(pull) == "failure"
    assert f"/bless {checked.review_id}" in pull.posted[0]

    assert perform(waiting).code == 0, "the first bless's edit does not make the report newer"
    assert hub.state(pull) == "success"
    assert hub.repository.message("feature").startswith("Bless 1 case\n\n- shop/hours\n")
    assert say(hub, pull, f"/bless {checked.review_id}").code == 0
    assert len(hub.repository.commits_since(start, "feature")) == 2
    assert (len(pull.posted), hub.state(pull)) == (1, "success")


def test_a_bless_leaves_the_warning_about_a_loosened_check(hub, pull, shop_files):
    manifest = shop_files[f"{SHOP}/agent.toml"] + b"[compare]\nresults = false\n"
    hub.repository.commit("feature", {f"{SHOP}/agent.toml": manifest})
    perform(pushed(hub, pull))
    say(hub, pull, "/bless")
    assert "edits the checks: it changes 1 setting." in pull.posted[0]
    assert hub.status(hub.head(pull))["description"].endswith("edits the checks")


def test_a_crash_keeps_the_status_red_after_a_bless(hub, pull):
    crashing = DRIFTED_AGENT.replace('"Hello."', "1 / 0")
    hub.repository.commit("feature", {f"{SHOP}/agent.py": crashing})
    perform(pushed(hub, pull))
    assert say(hub, pull, "/bless").code == 0
    assert hub.status(hub.head(pull))["description"] == "1 error, 2 blessed"
    assert hub.state(pull) == "failure"


def test_one_commit_adds_a_new_agent_and_deletes_a_removed_case(hub, shop_files):
    cases = shop_files[f"{SHOP}/cases.toml"].decode()
    added = {n.replace("shop", "mall"): d.replace(b"shop", b"mall") for n, d in shop_files.items()}
    registry = shop_files["registry.toml"] + added["registry.toml"].partition(b"\n")[2]
    files = {n: d for n, d in added.items() if "mall" in n and "baselines" not in n}
    files |= {"registry.toml": registry, f"{SHOP}/cases.toml": cases.replace("greet", "wave")}
    start = hub.repository.commit("more", files)
    pull = hub.open_pull("more")
    perform(pushed(hub, pull))
    assert say(hub, pull, "/bless").code == 0
    names = sorted(n for n in hub.repository.files("more") if "baselines" in n)
    assert [name.removeprefix("agents/").replace("baselines/", "") for name in names] == [
        *("mall/greet.json", "mall/hours.json", "mall/refund.json"),
        *("shop/hours.json", "shop/refund.json", "shop/wave.json"),
    ]
    assert len(hub.repository.commits_since(start, "more")) == 1
    assert perform(pushed(hub, pull)).code == 0


def test_the_commit_token_makes_the_commit_and_nothing_else(hub, pull, checked):
    token = hub.token({"contents": "write"}, "team-app[bot]")
    done = say(hub, pull, "/bless", commit_token=token)
    assert (done.code, hub.committers[hub.head(pull)]) == (0, "team-app[bot]")
    assert [r.token.login for r in done.requests if r.token].count("team-app[bot]") == 1
    assert hub.status(hub.head(pull))["creator"]["login"] == BOT
    assert "Approve workflows" not in pull.posted[0]


def test_a_bless_waits_for_the_upload_that_follows_the_comment(hub, pull):
    check = perform(pushed(hub, pull), upload=False)
    done = say(hub, pull, "/bless", on_sleep=lambda seconds: check.job.finish(check.code))
    assert (done.code, hub.state(pull)) == (0, "success")


def test_a_rerun_of_the_workflows_other_jobs_leaves_the_report_blessable(hub, pull, checked):
    checked.job.again().finish()
    assert say(hub, pull, "/bless").code == 0


def test_a_repository_too_large_for_one_listing_is_read_folder_by_folder(hub, pull, checked):
    hub.tree_limit = 3
    assert say(hub, pull, "/bless shop/hours").code == 0
    assert say(hub, pull, "/bless").code == 0
    assert hub.state(pull) == "success"
    assert "2 baselines changed" in pull.posted[0]


def test_a_bench_is_checked_and_blessed_in_its_own_folder(hub):
    def trace(reply):
        return json.dumps({"name": "t", "steps": [{"kind": "assistant", "content": reply}]})

    bench = json.dumps({"name": "harness", "baselineDir": "golden"})
    base = {"bench/bench.json": bench, "bench/golden/fixes #1.json": trace("Yes")}
    hub.repository.commit("main", base)
    start = hub.repository.commit("harness", {"bench/recordings/fixes #1.json": trace("No")})
    pull = hub.open_pull("harness")
    checked = perform(pushed(hub, pull), bench="bench")
    assert (checked.code, hub.state(pull)) == (1, "failure")
    assert say(hub, pull, "/bless 'harness/fixes #1'").code == 0
    assert hub.repository.changed(start, "harness") == ["bench/golden/fixes #1.json"]
    assert "#1" not in hub.repository.message("harness"), "a case's name must not close an issue"
    assert perform(pushed(hub, pull), bench="bench").code == 0
    assert "1 baseline changed" in pull.posted[0]


def test_a_bench_case_whose_name_no_artifact_may_hold_is_uploaded_and_blessed(hub):
    def trace(reply):
        return json.dumps({"name": "t", "steps": [{"kind": "assistant", "content": reply}]})

    name = "at 9:30/why <late>?.json"
    files = {f"{folder}/{name}": trace("Rain.") for folder in ("baselines", "recordings")}
    hub.repository.commit("main", files | {"bench.json": '{"name": "b"}'})
    head = hub.repository.commit("snow", {f"recordings/{name}": trace("Snow.")})
    pull = hub.open_pull("snow")
    checked = perform(pushed(hub, pull), bench=".")
    assert (say(hub, pull, "/bless").code, hub.state(pull)) == (0, "success")
    assert hub.repository.changed(head, hub.head(pull)) == [f"baselines/{name}"]
    reviewed = checked.files["b/recordings/at 9%3A30/why %3Clate%3E%3F.json"]
    assert hub.repository.files("snow")[f"baselines/{name}"] == reviewed


def test_the_label_blesses_and_is_removed(hub, pull, checked):
    start = hub.head(pull)
    assert perform(labeled(hub, pull)).code == 0
    assert hub.repository.changed(start, "feature") == DRIFTED_FILES
    assert (pull.labels, hub.state(pull)) == ([], "success")


def test_a_label_that_is_merely_present_blesses_nothing(hub, pull, checked):
    start = hub.head(pull)
    pull.labels.append("agentbench:bless")
    assert perform(labeled(hub, pull, "bug")).requests == []
    assert perform(pushed(hub, pull)).code == 1
    assert hub.head(pull) == start


@pytest.mark.parametrize(("login", "replies"), [("helper", 1), ("labeller[bot]", 0)])
def test_a_label_from_triage_or_a_bot_is_only_removed(hub, pull, checked, login, replies):
    start = hub.head(pull)
    perform(labeled(hub, pull, login=login))
    assert (hub.head(pull), pull.labels, len(pull.posted)) == (start, [], 1 + replies)


def test_a_label_does_not_cover_a_report_that_came_after_it(hub, pull, checked):
    job = labeled(hub, pull)
    head = hub.repository.commit("feature", {f"{SHOP}/agent.py": DRIFTED_AGENT.replace("500", "9")})
    perform(pushed(hub, pull))
    assert (perform(job).code, hub.head(pull), pull.labels) == (1, head, [])
    assert "newer than the request" in pull.posted[-1]


def test_a_label_covers_the_commit_that_it_was_put_on_and_blesses_of_it(hub, pull, checked):
    say(hub, pull, "/bless shop/hours")
    on_a_bless, on_other_code = labeled(hub, pull), labeled(hub, pull)
    other = hub.repository.commit("other", {"README.md": "Hello"})
    event = on_other_code.temp / "_github_workflow/event.json"
    event.write_text(event.read_text().replace(hub.head(pull), other))
    say(hub, pull, "/bless shop/refund")
    assert (perform(on_a_bless).code, perform(on_other_code).code) == (0, 1)


def test_what_is_not_a_persons_new_command_on_a_pull_request_does_nothing(hub, pull):
    jobs = [
        commented(hub, pull, "> /bless"),
        commented(hub, pull, "```\n/bless\n```"),
        commented(hub, pull, "/bless", action="edited"),
        commented(hub, pull, "/bless", "helper-app[bot]"),
        commented(hub, pull, "/bless", issue={"number": pull.number}),
    ]
    assert [(done.code, done.requests) for done in map(perform, jobs)] == [(0, [])] * len(jobs)
