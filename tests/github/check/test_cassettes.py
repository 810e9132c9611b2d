"""An agent that calls a model: who pays, and what a stale cassette is told."""

import itertools

import pytest

from tests.support.action import CHAT_AGENT, NEW_PROMPT, perform, say
from tests.support.fake_github_jobs import CHECK, completed, on_branch, pushed
from tests.support.project import Project
from tests.support.provider import KEY, Provider

CASSETTE = "agents/chat/cassettes/hello.json"


@pytest.fixture
def provider():
    answers = itertools.count()
    with Provider(lambda request: f"Answer {next(answers)}") as provider:
        yield provider


@pytest.fixture(scope="module")
def chat_files(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("chat") / "project")
    project.agent("chat", CHAT_AGENT)
    with Provider() as provider:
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


def test_pushes_before_the_bless_pay_nothing_and_keep_the_diff(hub, pull, provider):
    perform(pushed(hub, pull), env=provider.env, max_samples=0)
    for push in range(2):
        hub.repository.commit("feature", {"README.md": f"Push {push}"})
        done = perform(pushed(hub, pull), env=provider.env, max_samples=0)
        assert len(provider.requests) == 1 and len(done.requests) <= 15
        assert b"Answer 0" in done.files["chat/recordings/hello.json"]
    assert "agentbench resolve" in pull.posted[0]
    assert not any(KEY.encode() in data for data in done.files.values())

    assert say(hub, pull, "/bless").code == 0
    assert b"Answer 0" in hub.repository.files("feature")[CASSETTE]
    assert perform(pushed(hub, pull)).code == 0, "green with no key"


def test_the_judge_is_not_paid_again_either(hub, pull, chat_files):
    manifest = "agents/chat/agent.toml"
    hub.repository.commit("feature", {manifest: chat_files[manifest] + b"[judge]\n"})
    with Provider(lambda request: '{"answer": "pass", "reason": "It answers."}') as provider:
        runs = [perform(pushed(hub, pull), env=provider.env, max_samples=0) for _ in range(2)]
    assert [done.outputs["blessable"] for done in runs] == ["1", "1"]
    assert len(provider.requests) == 2, "one for the agent and one for the judge"


@pytest.mark.parametrize("spoil", ["altered", "expired", "a fork's"])
def test_cassettes_that_do_not_validate_are_not_reused(hub, pull, provider, spoil):
    first = perform(pushed(hub, pull), env=provider.env, max_samples=0)
    if spoil == "altered":
        first.alter(
            lambda files: {
                name: data.replace(b"Answer 0", b"Planted") if "cassette" in name else data
                for name, data in files.items()
            }
        )
    elif spoil == "expired":
        first.artifact["expired"] = True
    else:
        first.artifact["workflow_run"]["head_repository_id"] = 1
    second = perform(pushed(hub, pull), env=provider.env, max_samples=0)
    assert second.code == 1 and b"Answer 1" in second.files["chat/recordings/hello.json"]


def test_a_cassette_left_in_conflict_is_recorded_again(hub, pull, provider):
    conflicted = "<<<<<<< ours\n{}\n=======\n{}\n>>>>>>> theirs\n"
    hub.repository.commit("feature", {CASSETTE: conflicted})
    perform(pushed(hub, pull), env=provider.env)
    assert say(hub, pull, "/bless").code == 0
    assert perform(pushed(hub, pull)).code == 0


def test_a_keyless_contributor_is_told_what_happens_next(hub, provider):
    hub.repository.commit("fork/kind", NEW_PROMPT)
    fork = hub.open_pull("kind", fork=True, author="outsider")
    check = perform(pushed(hub, fork), env=provider.env)
    perform(completed(hub, check.job))
    assert provider.requests == [] and hub.status(hub.head(fork))["description"] == "1 stale"
    assert "a maintainer can" in fork.posted[0] and "kind" in fork.posted[0]


def test_dependabots_stale_run_gives_one_remedy_and_it_works(hub, pull, provider):
    pull.author = "dependabot[bot]"
    check = perform(pushed(hub, pull), env=provider.env)
    perform(completed(hub, check.job))
    for text in (pull.posted[0], check.log):
        assert "push any commit" in " ".join(text.split()) and "OPENAI_API_KEY" not in text
    assert provider.requests == []

    hub.repository.commit("feature", {})
    recorded = perform(pushed(hub, pull, sender="writer"), env=provider.env)
    assert (recorded.outputs["blessable"], say(hub, pull, "/bless").code) == ("1", 0)
    assert hub.state(pull) == "success"


def test_the_merge_queue_only_replays_and_says_what_to_do(hub, pull, provider):
    done = perform(on_branch(hub, "merge_group", "feature"), mode="record", env=provider.env)
    assert provider.requests == [] and hub.status(done.job.sha)["description"] == "1 stale"
    assert "Update the pull request from its base" in done.job.summary


@pytest.mark.parametrize("place", ["merge queue", "dependabot"])
def test_a_live_step_that_may_only_replay_leaves_the_required_check_alone(
    hub, pull, provider, place
):
    pull.author = "dependabot[bot]"
    job = pushed(hub, pull) if place == "dependabot" else on_branch(hub, "merge_group", "feature")
    done = perform(job, mode="live", env=provider.env, github_token=hub.token(CHECK))
    assert provider.requests == [] and "No model was called" in done.job.summary
    assert (hub.state(pull), hub.state(pull, "agentbench/live")) == (None, "failure")
