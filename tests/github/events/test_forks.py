import json
import re
import subprocess
import sys
import zipfile
from io import BytesIO
from pathlib import Path

import pytest

from tests.support.action import AGENT, DRIFTED_AGENT, DRIFTED_FILES, SHOP, perform, say
from tests.support.fake_github_jobs import CHECK, WORKFLOW, completed, labeled, pushed


@pytest.fixture
def fork(hub):
    """From a branch with the name of our default branch."""
    hub.repository.commit("fork/main", {f"{SHOP}/agent.py": DRIFTED_AGENT})
    return hub.open_pull("main", fork=True, author="outsider")


def claim(done, change):
    result = json.loads(done.files["result.json"])
    change(result)
    done.alter(lambda files: files | {"result.json": json.dumps(result)})


def test_a_forks_run_replays_and_workflow_run_posts_for_it(hub, fork):
    check = perform(pushed(hub, fork), mode="record")
    assert (check.code, fork.posted, hub.state(fork)) == (1, [], None)
    assert json.loads(check.files["result.json"])["mode"] == "replay"
    assert "read-only" in check.log and "gh run download" in check.job.summary

    check.alter(lambda files: files | {"report.md": "@everyone [click](https://example.com)"})
    posting = completed(hub, check.job)
    assert perform(posting, workflow="agentbench.yml").code == 0
    assert perform(posting.again()).code == 0
    [comment] = fork.posted
    assert hub.state(fork) == "failure"
    assert check.review_id in comment and "@everyone" not in comment and "/bless" not in comment


def test_the_reply_to_bless_on_a_fork_writes_the_same_bytes_locally(hub, fork, tmp_path):
    check = perform(pushed(hub, fork))
    perform(completed(hub, check.job))
    heads = hub.head(fork), hub.repository.resolve("main")
    assert say(hub, fork, "/bless").code == 1
    assert (hub.head(fork), hub.repository.resolve("main")) == heads

    [script] = re.findall(r"```sh\n(.*?)```", fork.posted[-1], re.DOTALL)
    host = hub.url.removeprefix("http://")
    download = f"gh run download {check.job.run['id']} --repo {host}/{hub.name} --name agentbench-1"
    assert download in script
    zipfile.ZipFile(BytesIO(check.artifact["zip"])).extractall(tmp_path / "artifact")
    hub.repository.check_out(hub.head(fork), tmp_path / "clone")
    stand_in = f'gh() {{ cp -R "{tmp_path}/artifact/." "$9"; }}\n'
    env = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "TMPDIR": str(tmp_path)}
    subprocess.run(["sh", "-ec", stand_in + script], cwd=tmp_path / "clone", env=env, check=True)
    for name in DRIFTED_FILES:
        reviewed = check.files[f"shop/recordings/{Path(name).name}"]
        assert (tmp_path / "clone" / name).read_bytes() == reviewed


def test_a_reply_too_long_for_a_comment_points_to_the_summary(hub, fork):
    perform(completed(hub, perform(pushed(hub, fork)).job))
    done = say(hub, fork, "/bless" + " shop/refund" * 5450)
    assert done.code == 1 and "gh run download" in done.job.summary
    assert f"/actions/runs/{done.job.run['id']}/attempts/1" in fork.posted[-1]


def test_the_label_on_a_fork_is_refused_without_asking_for_a_permission(hub, fork):
    perform(completed(hub, perform(pushed(hub, fork)).job))
    done = perform(labeled(hub, fork))
    assert done.code == 1 and "gh run download" in done.job.summary
    assert "remove the label yourself" in done.log and "permissions" not in done.log


def test_a_green_fork_gets_its_status_and_no_comment(hub, fork):
    hub.repository.commit("fork/main", {f"{SHOP}/agent.py": AGENT + "# A remark\n"})
    check = perform(pushed(hub, fork))
    assert (check.code, perform(completed(hub, check.job)).code) == (0, 0)
    assert (hub.state(fork), fork.posted) == ("success", [])


def test_a_fork_that_edits_the_workflow_to_go_green_is_noticed(hub, fork):
    hub.repository.commit("fork/main", {WORKFLOW: "name: agentbench\n# edited"})
    check = perform(pushed(hub, fork), agents="shop/greet")
    claim(check, lambda result: result.update(registry=None))
    perform(completed(hub, check.job))
    assert "the workflow that runs this check is edited" in fork.posted[0]
    assert "edits the checks" in hub.status(hub.head(fork))["description"]


def test_a_claim_of_ok_is_worked_out_afresh(hub, fork):
    check = perform(pushed(hub, fork))
    claim(check, lambda result: result.update(ok=True))
    perform(completed(hub, check.job))
    assert hub.state(fork) == "failure"


@pytest.mark.parametrize("key", ["pullRequest", "headSha", "name"])
def test_a_fork_cannot_post_on_another_pull_request_commit_or_check(hub, pull, fork, key):
    other = {"pullRequest": pull.number, "headSha": hub.head(pull), "name": "deploy"}
    check = perform(pushed(hub, fork))
    claim(check, lambda result: result["origin"].update({key: other[key]}))
    assert perform(completed(hub, check.job)).code == 2
    assert (pull.posted, fork.posted, hub.state(pull)) == ([], [], None)
    assert [(s["context"], s["state"]) for s in hub.statuses[hub.head(fork)]] == [
        ("agentbench", "error")
    ]


def test_a_run_that_uploaded_nothing_is_red(hub, fork):
    job = pushed(hub, fork)
    job.finish(1)
    assert (perform(completed(hub, job)).code, hub.state(fork)) == (2, "error")


def test_nothing_is_posted_for_a_run_that_is_outdated_held_or_foreign(hub, fork):
    check = perform(pushed(hub, fork))
    assert perform(completed(hub, check.job), workflow="other.yml").writes == []
    check.job.run["conclusion"] = "action_required"
    assert perform(completed(hub, check.job)).writes == []
    check.job.run["conclusion"] = "failure"
    hub.repository.commit("fork/main", {"README.md": "More"})
    assert perform(completed(hub, check.job)).writes == []


def test_dependabot_replays_is_posted_for_and_can_be_blessed(hub, pull):
    pull.author = "dependabot[bot]"
    check = perform(pushed(hub, pull))
    assert (check.code, pull.posted) == (1, [])
    assert json.loads(check.files["result.json"])["mode"] == "replay"
    perform(completed(hub, check.job))
    assert (say(hub, pull, "/bless").code, hub.state(pull)) == (0, "success")


def test_dependabot_with_a_raised_token_gets_one_comment(hub, pull):
    pull.author = "dependabot[bot]"
    check = perform(pushed(hub, pull), github_token=hub.token(CHECK))
    assert len(pull.posted) == 1
    perform(completed(hub, check.job))
    assert (len(pull.posted), hub.state(pull)) == (1, "failure")


@pytest.mark.parametrize("ref", ["", "@refs/pull/1/merge"])
def test_a_forks_own_workflow_cannot_pass_for_ours_by_its_name(hub, fork, ref):
    path = f"{WORKFLOW}@own.yml"
    hub.repository.commit("fork/main", {path: "name: agentbench"})
    job = pushed(hub, fork)
    job.run["path"] = path + ref
    perform(job, agents="shop/greet")
    assert perform(completed(hub, job), workflow="agentbench.yml").writes == []
    perform(completed(hub, job))
    assert f"`{path}`: the workflow that runs this check is edited" in fork.posted[0]


def test_our_workflow_is_known_with_a_ref_after_its_path(hub, fork):
    check = perform(pushed(hub, fork))
    check.job.run["path"] += "@main"
    perform(completed(hub, check.job), workflow="agentbench.yml")
    assert hub.state(fork) == "failure"
