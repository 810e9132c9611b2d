import pytest

from tests.support.action import perform
from tests.support.fake_github_jobs import CHECK, Job, on_branch, pushed


@pytest.mark.parametrize("event", ["push", "schedule", "workflow_dispatch", "merge_group"])
def test_a_branch_gets_a_summary_and_a_status(hub, pull, event):
    green, red = (perform(on_branch(hub, event, branch)) for branch in ("main", "feature"))
    assert (green.code, hub.status(green.job.sha)["state"]) == (0, "success")
    assert (red.code, hub.status(red.job.sha)["state"]) == (1, "failure")
    assert "refund" in red.job.summary and "/bless" not in red.job.summary
    assert pull.posted == [] and len(red.requests) <= 4


def test_a_live_run_never_speaks_for_the_required_check(hub):
    done = perform(on_branch(hub, "schedule"), mode="live", env={"OPENAI_API_KEY": "unused"})
    assert {status["context"] for status in hub.statuses[done.job.sha]} == {"agentbench/live"}


def test_a_push_run_of_the_same_commit_does_not_silence_the_pull_requests(hub, pull):
    job = pushed(hub, pull)
    perform(on_branch(hub, "push", "feature"))
    assert perform(job).review_id in pull.posted[0]


def test_a_deleted_branch_is_not_checked(hub):
    done = perform(Job(hub, "push", {"deleted": True}, CHECK, sha=hub.repository.resolve("main")))
    assert (done.code, done.requests) == (0, [])
