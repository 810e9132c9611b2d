"""The whole loop on real conversations: gpt-4o's trial 0 as the baselines, trial 1 as the change.

The test leaves comment.md and comment-after-bless.md in its temporary folder, to be looked at.
"""

import json
import re

import pytest
from cmarkgfm import Options, github_flavored_markdown_to_html

from agentbench.trace.load import load_trace
from tests.support.action import perform, say
from tests.support.fake_github_jobs import pushed

PLAYBACK = """
import json

turns = None

def respond(message):
    global turns
    if turns is None:
        with open("conversations.json") as file:
            turns = iter(json.load(file)[message])
    return next(turns)
"""


def turns_of(trace):
    """Each user message that was answered, with the steps that answered it."""
    turns = []
    for step in trace.steps:
        if step.kind == "user":
            turns.append((step.content, []))
        else:
            turns[-1][1].append(step.to_dict())
    return [turn for turn in turns if turn[1]]


def play_back(project, shared, trial):
    """The user is a model too, so each trial brings its own inputs."""
    paths = sorted((shared / "corpus/trajectories").glob(f"airline-*-gpt_4o-{trial}.json"))
    tasks = {f"task-{path.name.split('-')[1]}": turns_of(load_trace(path)) for path in paths}
    cases = {task: [message for message, _ in turns] for task, turns in tasks.items()}
    by_opening = {turns[0][0]: [steps for _, steps in turns] for turns in tasks.values()}
    assert len(by_opening) == len(tasks) == 30
    project.agent("airline", PLAYBACK, cases=cases)
    project.write("agents/airline/conversations.json", by_opening)
    return tasks


@pytest.mark.corpus
def test_real_conversations_go_from_red_through_bless_to_green(
    shared, project, empty_hub, tmp_path
):
    hub = empty_hub
    play_back(project, shared, 0)
    project.accept()
    hub.repository.commit_folder("main", project.root)
    tasks = play_back(project, shared, 1)
    start = hub.repository.commit_folder("trial-1", project.root)
    pull = hub.open_pull("trial-1")

    checked = perform(pushed(hub, pull))
    [comment] = pull.posted
    (tmp_path / "comment.md").write_text(comment, encoding="utf-8")
    assert (checked.code, hub.status(start)["state"]) == (1, "failure")
    assert hub.status(start)["description"].startswith("30 drifted")
    assert all(task in comment for task in tasks) and len(checked.requests) <= 15
    html = github_flavored_markdown_to_html(comment, Options.CMARK_OPT_UNSAFE)
    assert html.count("<details") == html.count("</details>")
    assert re.search(rf"<code>/bless {checked.review_id}\n</code></pre>\s*$", html)

    assert say(hub, pull, f"/bless {checked.review_id}").code == 0
    files = hub.repository.files("trial-1")
    assert hub.state(pull) == "success"
    assert len(hub.repository.changed(start, "trial-1")) == len(tasks)
    for task, turns in tasks.items():
        blessed = files[f"agents/airline/baselines/{task}.json"]
        assert blessed == checked.files[f"airline/recordings/{task}.json"]
        assert len(json.loads(blessed)["steps"]) == sum(1 + len(steps) for _, steps in turns)

    assert (perform(pushed(hub, pull)).code, hub.state(pull)) == (0, "success")
    [comment] = pull.posted
    (tmp_path / "comment-after-bless.md").write_text(comment, encoding="utf-8")
    assert "30 baselines changed" in comment
