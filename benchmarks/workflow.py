"""How long the written workflow takes under act, on an engine that is emptied before each job.

It starts an engine of its own, so it needs root. `python -m benchmarks.workflow AGENT...` measures
only those examples.
"""

import re
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import tomlkit
import yaml

from benchmarks.hosted_runner import JobTimes, hosted_runner
from benchmarks.table import Row
from tests.support.act import ACTION
from tests.support.engine import REPOSITORY
from tests.support.fake_github_jobs import WORKFLOW, commented, on_branch, pushed
from tests.support.project import Project

EXAMPLES = {"langgraph-refunds": "agent.py", "crewai-trips": "crew.py"}
SHORT_JOB_RUNS = 3


def measure(examples=tuple(EXAMPLES)) -> list[Row]:
    pins = [REPOSITORY / "agents" / name / "requirements.txt" for name in examples]
    with tempfile.TemporaryDirectory() as folder, hosted_runner(Path(folder), pins) as runner:
        rows = [Row("the Action's image, on top of its base", runner.image_size, "", "", None)]
        for name in examples:
            rows += _edit_to_source(runner, name, Path(folder, name))
        return [*rows, _no_agent_affected(runner), _bless(runner, examples[-1])]


def _edit_to_source(runner, name, folder) -> list[Row]:
    runner.hub.repository.commit_folder("main", _repository(name, folder))
    runner.act.caches.clear()
    first = runner.time(on_branch(runner.hub, "push"))
    source = f"agents/{name}/{EXAMPLES[name]}"
    edit = {source: (folder / source).read_text() + "# Edited\n"}
    fast = runner.time(_pull_request(runner, edit))
    plain = _workflow_with(
        folder, lambda step: "cache" not in step["uses"] and step.get("id") != "plan"
    )
    slow = runner.time(_pull_request(runner, edit | plain), released=False)
    ratio = fast.seconds / slow.seconds
    return [
        Row(f"`{name}`: the Action built, no cache", str(slow), "", "", None),
        Row(f"`{name}`: the Action pulled, the cache saved", str(first), "", "", None),
        Row(
            f"`{name}` after an edit to its source: the Action pulled, the cache restored",
            str(fast),
            f"{ratio:.2f} of the job with neither",
            "at most a third",
            ratio <= 1 / 3,
        ),
    ]


def _no_agent_affected(runner) -> Row:
    """The reference checks out, pulls the image and starts it, on an event that needs no work."""
    hub = runner.hub
    workflow = yaml.safe_load(hub.repository.files("main")[WORKFLOW])
    steps = workflow["jobs"]["check"]["steps"]
    steps[1:] = [{"uses": ACTION}]
    idle = {WORKFLOW: _as_yaml(workflow)}
    pairs = [
        (
            runner.time(_pull_request(runner, {"README.md": "Hello"})),
            runner.time(_pull_request(runner, idle, "closed")),
        )
        for _ in range(SHORT_JOB_RUNS)
    ]
    docs, start = (_median(times) for times in zip(*pairs, strict=True))
    ratio = docs.seconds / start.seconds
    return Row(
        "a pull request that affects no agent",
        f"{docs}; only starting the image {start.seconds:.1f} s",
        f"{ratio:.2f} times",
        "at most 1.5 times",
        ratio <= 1.5,
    )


def _bless(runner, name) -> Row:
    hub = runner.hub
    baseline = next(p for p in hub.repository.files("main") if f"{name}/baselines/" in p)
    runner.time(_pull_request(runner, {baseline: None}), code=1)
    pull = hub.pulls[len(hub.pulls)]
    line = re.search(r"/bless [0-9a-f]{32}", pull.posted[0])[0]
    bless = runner.time(commented(hub, pull, line), "agentbench-bless.yml")
    figure = f"{bless.images_built} images built"
    return Row("`/bless`, from a release", str(bless), figure, "none", not bless.images_built)


def _repository(name, folder: Path) -> Path:
    project = Project(folder)
    ignored = shutil.ignore_patterns("__pycache__", "*.db")
    shutil.copytree(REPOSITORY / "agents" / name, folder / "agents" / name, ignore=ignored)
    registry = tomllib.loads((REPOSITORY / "registry.toml").read_text())
    registry["agents"] = [entry for entry in registry["agents"] if entry["agent_id"] == name]
    project.write("registry.toml", tomlkit.dumps(registry))
    project.cli("init", "--github", "--action", ACTION)
    return folder


def _workflow_with(folder: Path, keeps):
    """The written workflow with only some of its steps, and no inputs to the Action."""
    workflow = yaml.safe_load((folder / WORKFLOW).read_text())
    steps = workflow["jobs"]["check"]["steps"]
    steps[:] = filter(keeps, steps)
    for step in steps:
        if step["uses"] == ACTION:
            del step["with"]
    return {WORKFLOW: _as_yaml(workflow)}


def _as_yaml(workflow):
    """PyYAML reads the key `on` as true."""
    return yaml.safe_dump({"on" if key is True else key: value for key, value in workflow.items()})


def _pull_request(runner, files, action="synchronize"):
    hub, branch = runner.hub, f"branch-{runner.hub.next_id()}"
    hub.repository.commit(branch, files)
    return pushed(hub, hub.open_pull(branch), action)


def _median(jobs) -> JobTimes:
    return sorted(jobs, key=lambda job: job.seconds)[len(jobs) // 2]


if __name__ == "__main__":
    for row in measure(tuple(sys.argv[1:] or EXAMPLES)):
        print(f"| {row.work} | {row.measured} | {row.figure} | {row.target} | {row.met} |")
