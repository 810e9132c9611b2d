"""A bless that is too large for one request. The fake GitHub ends one that writes 200 files."""

import json

import pytest

from agentbench.github.bless import batches
from tests.support.action import perform, say
from tests.support.fake_github_jobs import pushed
from tests.support.fake_github_server import Fault


def trace(reply):
    return json.dumps({"name": "t", "steps": [{"kind": "assistant", "content": reply}]})


def drifted(hub, count, reply="No"):
    """A checked pull request in which each of `count` cases changed."""
    names = [f"case-{number:04}.json" for number in range(count)]
    files = {f"{f}/{name}": trace("Yes") for f in ("baselines", "recordings") for name in names}
    hub.repository.commit("main", files | {"bench.json": '{"name": "b"}'})
    hub.repository.commit("feature", {f"recordings/{name}": trace(reply) for name in names})
    pull = hub.open_pull("feature")
    done = perform(pushed(hub, pull), bench=".")
    assert (done.code, hub.state(pull)) == (1, "failure"), done.log
    return pull, hub.head(pull)


def is_commit(request):
    return request.writes and request.path.endswith("graphql")


def files_by_commit(hub, start):
    commits = reversed(hub.repository.commits_since(start, "feature"))
    return [len(hub.repository.changed(f"{sha}^", sha)) for sha in commits]


def assert_green_only_at_the_end(hub, pull, start, count):
    last, *earlier = hub.repository.commits_since(start, "feature")
    assert sum(files_by_commit(hub, start)) == count
    assert len(hub.repository.changed(start, last)) == count
    assert hub.status(last)["description"] == f"{count:,} blessed"
    assert (hub.state(pull), [hub.status(sha) for sha in earlier]) == (
        "success",
        [{}] * len(earlier),
    )


def test_a_thousand_cases_are_blessed_in_several_commits(empty_hub):
    pull, start = drifted(empty_hub, 1000)
    done = say(empty_hub, pull, "/bless")
    assert (done.code, done.slept) == (0, []), done.log
    assert files_by_commit(empty_hub, start) == [100] * 10
    assert_green_only_at_the_end(empty_hub, pull, start, 1000)


@pytest.mark.parametrize("lands", [False, True])
def test_batches_shrink_until_a_slow_github_answers(empty_hub, lands):
    pull, start = drifted(empty_hub, 150)
    empty_hub.slowness, empty_hub.slow_commits_land = 5, lands
    done = say(empty_hub, pull, "/bless")
    assert done.code == 0, done.log
    assert files_by_commit(empty_hub, start) == ([100, 50] if lands else [25] * 6)
    assert_green_only_at_the_end(empty_hub, pull, start, 150)


def test_a_bless_that_stops_halfway_is_not_green_and_a_rerun_completes_it(empty_hub):
    hub = empty_hub
    pull, start = drifted(hub, 250)
    hub.faults.append(Fault("502 before", is_commit, skip=1, times=float("inf")))
    stopped = say(hub, pull, "/bless")
    assert (stopped.code, files_by_commit(hub, start), hub.state(pull)) == (2, [100], None)
    assert "did not finish" in pull.posted[-1]
    hub.faults.clear()
    assert perform(stopped.job.again()).code == 0
    assert_green_only_at_the_end(hub, pull, start, 250)


def test_a_push_between_two_commits_stops_the_bless_and_it_says_how_far_it_got(empty_hub):
    hub = empty_hub
    pull, start = drifted(hub, 150)
    hub.faults.append(Fault(lambda: hub.repository.commit("feature", {"a": "b"}), is_commit, 1))
    assert say(hub, pull, "/bless").code == 1
    assert (files_by_commit(hub, start), hub.state(pull)) == ([100, 1], None)
    assert "The bless stopped after 100 cases:" in pull.posted[-1]


def test_large_files_go_in_smaller_batches_and_the_rate_limit_is_waited_out(empty_hub, monkeypatch):
    monkeypatch.setattr(batches, "BYTES_PER_COMMIT", 1500)
    pull, start = drifted(empty_hub, 85, "No. " * 250)
    done = say(empty_hub, pull, "/bless")
    assert (done.code, done.slept) == (0, [60])
    assert len(empty_hub.repository.commits_since(start, "feature")) == 85
    assert empty_hub.state(pull) == "success"
