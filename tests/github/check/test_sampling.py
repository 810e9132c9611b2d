"""Chance or change in the Action: the evidence outlives a push, a merge of shards and a bless."""

import itertools
import json
from collections import defaultdict

import pytest

from tests.support.action import CHAT_AGENT, NEW_PROMPT, in_shards, perform, say
from tests.support.fake_github_jobs import pushed
from tests.support.project import Project
from tests.support.provider import Provider

CASES = {name: [name] for name in ("changed", "chance", *(f"half-{n}" for n in range(6)))}


def fees():
    """The new prompt raises one case's fee, and six others' half the time. One always varied."""
    turns = defaultdict(itertools.count)

    def script(request):
        new = "kind" in request.system
        odd = next(turns[request.user, new]) % 2 == 0
        if request.user == "chance":
            return f"The fee is ${9 if odd else 5}."
        if request.user == "changed":
            return f"The fee is ${400 if new else 5}."
        return f"The fee is ${50 if new and odd else 5}."

    return script


@pytest.fixture(scope="module")
def chat_files(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("chat") / "project")
    project.agent("chat", CHAT_AGENT, cases=CASES)
    with Provider(lambda request: "The fee is $5.") as provider:
        project.accept(env=provider.env)
    return project.snapshot()


@pytest.fixture
def hub(empty_hub, chat_files):
    empty_hub.repository.commit("main", chat_files)
    return empty_hub


@pytest.fixture
def pull(hub):
    hub.repository.commit("feature", NEW_PROMPT)
    return hub.open_pull("feature")


@pytest.fixture
def provider():
    with Provider(fees()) as provider:
        yield provider


def findings(done):
    result = json.loads(done.files["result.json"])
    return {case["case"]: case.get("change") for case in result["cases"]}, result["shifts"]


@pytest.mark.parametrize("check", [perform, in_shards])
def test_a_second_push_pays_nothing_and_shows_the_same(hub, pull, provider, check):
    classes, shifts = first = findings(check(pushed(hub, pull), env=provider.env))
    assert (classes["changed"], classes["chance"]) == ("changed", "chance")
    assert [sorted(shift["cases"]) for shift in shifts] == [[f"chat/half-{n}" for n in range(6)]]
    assert len(provider.requests) > len(CASES) and "$400" in pull.posted[0]

    provider.requests.clear()
    hub.repository.commit("feature", {"README.md": "Hello"})
    assert findings(check(pushed(hub, pull), env=provider.env)) == first
    assert provider.requests == []


def test_a_push_after_the_bless_is_green_with_no_key_and_keeps_the_classes(hub, pull, provider):
    classes, _ = findings(perform(pushed(hub, pull), env=provider.env))
    assert say(hub, pull, "/bless").code == 0
    hub.repository.commit("feature", {"README.md": "Hello"})
    done = perform(pushed(hub, pull))
    assert (done.code, hub.state(pull)) == (0, "success")
    kept = [baseline["case"] for baseline in json.loads(done.files["reviewed.json"])["baselines"]]
    assert all(classes[case["case"]] == case["change"] for case in kept)
    assert "$400" in pull.posted[0] and "old prompt: 0 of" in pull.posted[0]


def test_max_samples_0_makes_one_call_a_case(hub, pull, provider):
    assert perform(pushed(hub, pull), env=provider.env, max_samples=0).code == 1
    assert len(provider.requests) == len(CASES)
    refused = perform(pushed(hub, pull), max_samples=-1)
    assert refused.code == 2 and "max-samples" in refused.log
