"""A case that is added beyond `case = N` would never run."""

import pytest

from tests.support.action import SHOP, in_shards, perform
from tests.support.fake_github_jobs import on_branch, pushed

CASES = f"{SHOP}/cases.toml"
ADDED = b'\n[[cases]]\nid = "late"\ninputs = ["Where is it?"]\n'


@pytest.fixture
def pull(hub, shop_files):
    hub.repository.commit("feature", {CASES: shop_files[CASES] + ADDED})
    return hub.open_pull("feature")


def test_the_check_is_red_and_gives_the_line_to_change(hub, pull):
    done = perform(pushed(hub, pull))
    assert (done.code, done.outputs["ok"], hub.state(pull)) == (2, "false", "error")
    for text in (pull.posted[0], hub.status(hub.head(pull))["description"], done.log):
        assert "Set case = 4 for shop in registry.toml" in text and "late" in text


def test_the_merge_queue_is_red_too_and_a_push_is_not(hub, pull):
    assert perform(on_branch(hub, "merge_group", "feature")).code == 2
    assert perform(on_branch(hub, "push", "feature")).code == 0


def test_merged_shards_are_red(hub, pull):
    assert in_shards(pushed(hub, pull)).code == 2
    assert "Set case = 4" in pull.posted[0]


def test_a_case_that_the_base_already_leaves_out_is_no_cause(hub, shop_files):
    hub.repository.commit("main", {CASES: shop_files[CASES] + ADDED})
    hub.repository.commit("docs", {"README.md": "Hello"})
    pull = hub.open_pull("docs")
    assert (perform(pushed(hub, pull)).code, pull.posted) == (0, [])


def test_a_skip_makes_it_green_and_is_listed_as_a_change_to_the_checks(hub, pull, shop_files):
    hub.repository.commit("feature", {CASES: shop_files[CASES] + ADDED + b'skip = "No data yet"\n'})
    assert (perform(pushed(hub, pull)).code, hub.state(pull)) == (0, "success")
    section = pull.posted[0].partition("Changes to the checks")[2]
    assert "`skip`" in section and "No data yet" in section and "`late`" in section
