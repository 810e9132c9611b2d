"""Each refusal commits nothing, sets no status, and answers with the reason."""

import json
from dataclasses import replace

import pytest

from agentbench.files import sha256
from agentbench.github.bless import commit
from agentbench.github.comment.marker import Marker
from agentbench.review.result import review_id
from tests.support.action import AGENT, DRIFTED_AGENT, SHOP, perform, reactions, say
from tests.support.fake_github_git import Link
from tests.support.fake_github_jobs import commented, pushed
from tests.support.fake_github_server import Fault

RECORDING = "shop/recordings/refund.json"


@pytest.fixture
def refused(hub, pull):
    def refused(reason, command="/bless", login="writer", **inputs):
        job = commented(hub, pull, command, login) if isinstance(command, str) else command
        head = hub.head(pull)
        done = perform(job, **inputs)
        assert (done.code, reactions(done), hub.head(pull)) == (1, {"confused"}, head), done.log
        assert not [request for request in done.writes if "/statuses/" in request.path]
        assert "Nothing was blessed" in pull.posted[-1] and reason in pull.posted[-1]
        return done

    return refused


def point_comment(pull, **changes):
    """Edit the marker, as anyone with write permission can."""
    comment = pull.comments[0]
    marker = Marker.parse(comment["body"])
    comment["body"] = comment["body"].replace(str(marker), str(replace(marker, **changes)))


def forge(pull, checked, change, extra=None):
    """A report that agrees with itself and its comment, as a hostile workflow could make."""
    result = json.loads(checked.files["result.json"])
    change(result)
    data = json.dumps(result).encode()
    checked.alter(lambda files: files | {"result.json": data} | (extra or {}))
    point_comment(pull, review_id=review_id(data))


def refund_file(result):
    return next(case for case in result["cases"] if case["case"] == "refund")["files"][0]


def test_only_write_permission_blesses(checked, refused):
    for login in ("reader", "helper", "stranger"):
        refused(f"`{login}` has no write permission", login=login)


def test_a_closed_pull_request(pull, checked, refused):
    pull.state = "closed"
    refused("is closed")


def test_a_head_that_is_the_default_branch(hub, pull, checked, refused):
    pull.branch = "main"
    refused("default branch")


def test_no_report_yet(refused):
    refused("has no report")


def test_a_rerun_of_a_refused_job_does_not_reply_twice(pull, refused):
    refused("has no report", refused("has no report").job.again())
    assert len(pull.posted) == 1


def test_a_wrong_id_or_name(checked, refused):
    refused("not the id of the current report", f"/bless {'0' * 32}")
    refused("shop/refund", "/bless shop/refnud")
    refused("@everyone", "/bless @everyone")


@pytest.mark.parametrize("words", ["looks good", "all", "x" * 65_000], ids=len)
def test_words_after_the_command_get_the_line_to_copy(checked, refused, words):
    refused(f"comment `/bless {checked.review_id}` with nothing else", f"/bless {words}")


def test_naming_only_a_case_that_passes(pull, checked, refused):
    [report] = pull.posted
    refused("only cases that already pass", "/bless shop/greet")
    assert pull.posted[0] == report


def test_a_push_after_the_report(hub, checked, refused):
    hub.repository.commit("feature", {"README.md": "More"})
    refused("branch has changed", f"/bless {checked.review_id}")


def test_a_push_that_edits_a_blessed_baseline(hub, pull, checked, refused):
    say(hub, pull, "/bless shop/refund")
    hub.repository.commit("feature", {f"{SHOP}/baselines/refund.json": b"{}"})
    refused("branch has changed")


def test_a_branch_rewritten_to_the_same_files(hub, checked, refused):
    files = {f"{SHOP}/agent.py": DRIFTED_AGENT}
    hub.repository.commit("feature", files, parent=hub.repository.resolve("main"))
    refused("branch has changed")


def test_a_push_in_the_instant_before_the_commit(hub, pull, checked):
    def push():
        hub.repository.commit("feature", {"README.md": "Just in time"})

    start = hub.head(pull)
    hub.faults.append(Fault(push))
    assert say(hub, pull, "/bless").code == 1
    assert hub.repository.changed(start, "feature") == ["README.md"]
    assert hub.state(pull) is None and "branch has changed" in pull.posted[-1]


def test_a_report_newer_than_the_command(hub, pull, checked, refused):
    bare = commented(hub, pull, "/bless")
    with_id = commented(hub, pull, f"/bless {checked.review_id}")
    hub.repository.commit("feature", {f"{SHOP}/agent.py": DRIFTED_AGENT.replace("500", "5000")})
    perform(pushed(hub, pull))
    refused("newer than the request", bare)
    refused("not the id of the current report", with_id)


def test_a_newer_attempt_that_has_not_commented(hub, pull, checked, refused):
    hub.faults.append(Fault("403", lambda request: request.method == "PATCH"))
    perform(checked.job.again())
    refused("a newer run has started")
    hub.statuses.clear()
    refused("a newer run has started")


def test_an_expired_or_missing_artifact(hub, checked, refused):
    checked.artifact["expired"] = True
    refused("has expired")
    hub.artifacts.clear()
    refused("deleted or never uploaded")
    checked.job.run["status"] = "in_progress"
    assert sum(refused("not uploaded its report yet").slept) == 120


def test_an_altered_artifact(checked, refused):
    original = dict(checked.artifact)
    checked.artifact["zip"] += b" "
    refused("does not match the digest")
    for name, reason in [(RECORDING, "does not match its hash"), ("result.json", "not the report")]:
        checked.artifact.update(original)
        checked.alter(lambda files, name=name: files | {name: files[name] + b" "})
        refused(reason)
    checked.artifact.update(zip=b"not a zip", digest=None)
    refused("cannot be used")
    checked.artifact["size_in_bytes"] = 1 << 40
    refused("over the limit")


def test_a_run_of_another_event_workflow_repository_or_commit(checked, refused):
    refused("`workflow` input", workflow="other.yml")
    run = checked.job.run
    for change, reason in [
        ({"event": "push"}, "Only `pull_request` runs"),
        ({"head_repository": run["head_repository"] | {"id": 1}}, "another repository or commit"),
        ({"head_sha": "1" * 40}, "another repository or commit"),
    ]:
        original = dict(run)
        run.update(change)
        refused(reason)
        run.update(original)


@pytest.mark.parametrize(
    ("key", "value"), [("pullRequest", 9), ("repositoryId", 9), ("runId", 9), ("name", "other")]
)
def test_a_report_made_for_something_else(pull, checked, refused, key, value):
    forge(pull, checked, lambda result: result["origin"].update({key: value}))
    refused("holds the report of another")


@pytest.mark.parametrize("name", ["../agent.py", "/etc/x.json", "conftest.py", "a/../../x.json"])
def test_a_path_outside_baselines_and_cassettes(pull, checked, refused, name):
    forge(pull, checked, lambda result: refund_file(result).update(name=name, replaces=None))
    refused("")


def test_a_file_that_is_not_a_trace(pull, checked, refused):
    data = b"import os"
    forge(pull, checked, lambda r: refund_file(r).update(sha256=sha256(data)), {RECORDING: data})
    refused("not valid JSON")


def test_a_baseline_that_is_not_the_one_that_was_compared(pull, checked, refused):
    forge(pull, checked, lambda result: refund_file(result).update(replaces="1" * 40))
    refused("Update your branch")


def moved_agent(shop_files, folder):
    files = {n.replace(SHOP, folder): d for n, d in shop_files.items() if "baselines" not in n}
    return files | {"registry.toml": files["registry.toml"].replace(SHOP.encode(), folder.encode())}


def test_an_agent_kept_under_dot_github(hub, pull, shop_files, refused):
    hub.repository.commit("feature", moved_agent(shop_files, ".github/workflows"))
    perform(pushed(hub, pull))
    refused("is not a place for a baseline")


def test_a_baselines_folder_that_is_a_symlink(hub, pull, shop_files, refused):
    files = moved_agent(shop_files, "bot") | {"bot/baselines": Link("real"), "bot/real/.keep": ""}
    hub.repository.commit("feature", files)
    perform(pushed(hub, pull))
    refused("`bot/baselines` is a symlink")


def test_a_report_with_nothing_to_bless(hub, pull, refused):
    hub.repository.commit("feature", {f"{SHOP}/agent.py": AGENT.replace('"Hello."', "1 / 0")})
    perform(pushed(hub, pull))
    refused("no case that can be blessed")


def test_a_live_run(hub, pull, refused):
    live = perform(pushed(hub, pull), mode="live", env={"OPENAI_API_KEY": "unused"})
    assert (hub.state(pull, "agentbench/live"), hub.state(pull)) == ("failure", None)
    assert "/bless" not in pull.posted[0]
    refused("live run", f"/bless {live.review_id}")


def test_more_than_one_commit_can_carry(checked, refused, monkeypatch):
    monkeypatch.setattr(commit, "MAX_COMMIT_BYTES", 10)
    refused(f"--review-id {checked.review_id}")
