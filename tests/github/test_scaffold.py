import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from agentbench.errors import AgentbenchError
from agentbench.github.scaffold import ACTION, write_workflows
from tests.support.fake_github_jobs import BLESS, CHECK
from tests.support.needs import unavailable

ROOT = Path(__file__).parents[2]


@pytest.fixture
def workflows(tmp_path):
    """Those that users are given, those in the docs, and this repository's own."""
    written = [path for path in write_workflows(tmp_path, force=False) if path.suffix == ".yml"]
    return [*written, *(ROOT / ".github/workflows").glob("*.yml")]


def documented():
    pages = (ROOT / "docs/github.md").read_text(), (ROOT / "README.md").read_text()
    blocks = re.findall(r"```yaml\n(.*?)```", "".join(pages), re.DOTALL)
    return [block for block in blocks if "\njobs:" in block]


def test_the_workflows_pass_actionlint(workflows, tmp_path):
    actionlint = shutil.which("actionlint") or unavailable("actionlint is not on PATH")
    for number, text in enumerate(documented()):
        workflows.append(tmp_path / f"documented-{number}.yml")
        workflows[-1].write_text(text)
    config = ["-config-file", ROOT / ".github/actionlint.yaml"]
    done = subprocess.run([actionlint, *config, *workflows], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_the_workflows_pass_zizmor_with_each_waiver_explained(workflows):
    zizmor = Path(sys.executable).with_name("zizmor")
    done = subprocess.run([zizmor, "--offline", *workflows], capture_output=True, env={})
    assert done.returncode == 0, done.stdout.decode()
    waivers = re.findall(r"zizmor: ignore\[.*?\](.*)", "".join(p.read_text() for p in workflows))
    assert waivers and all(len(reason.split()) >= 3 for reason in waivers)


def test_jobs_get_the_permissions_that_the_tests_run_them_with(workflows):
    loaded = [yaml.safe_load(path.read_text()) for path in workflows[:3]]
    jobs = [job for workflow in loaded for job in workflow["jobs"].values()]
    assert [workflow["permissions"] for workflow in loaded] == [{}] * 3
    assert [job["permissions"] for job in jobs] == [CHECK, BLESS, CHECK]
    assert [[step["uses"] for step in job["steps"]] for job in jobs[1:]] == [[ACTION]] * 2


def test_workflows_use_only_what_the_action_declares(workflows):
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    for text in [path.read_text() for path in workflows] + documented():
        assert set(re.findall(r"agentbench\.outputs\.([\w-]+)", text)) <= set(action["outputs"])
        for job in yaml.safe_load(text)["jobs"].values():
            ours = [step for step in job["steps"] if step.get("uses") in (ACTION, "./")]
            assert all(set(step.get("with", ())) <= set(action["inputs"]) for step in ours)


def test_git_folds_cassettes_and_does_not_merge_them(tmp_path):
    (tmp_path / ".gitattributes").write_bytes(b"*.png binary\r\n*.sh text")
    write_workflows(tmp_path, force=False)
    assert (tmp_path / ".gitattributes").read_bytes().startswith(b"*.png binary\r\n*.sh text\r\n")
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    paths = ["cassettes/a.json", "agents/a/cassettes/judge/a.json", "agents/a/baselines/a.json"]
    command = ["git", "check-attr", "linguist-generated", "merge", "--", *paths]
    lines = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert [line.split()[-1] for line in lines] == ["true", "binary"] * 2 + ["unspecified"] * 2


def test_a_second_run_changes_nothing_and_edits_need_force(tmp_path):
    check, bless, *_ = write_workflows(tmp_path, force=False)
    assert write_workflows(tmp_path, force=False) == []
    check.write_text("mine")
    bless.unlink()
    with pytest.raises(AgentbenchError, match=r"agentbench\.yml would be overwritten"):
        write_workflows(tmp_path, force=False)
    assert (check.read_text(), bless.exists()) == ("mine", False)
    assert write_workflows(tmp_path, force=True) == [check, bless]


def test_pushes_to_the_clones_default_branch_are_checked(tmp_path):
    (tmp_path / ".git/refs/remotes/origin").mkdir(parents=True)
    (tmp_path / ".git/refs/remotes/origin/HEAD").write_text("ref: refs/remotes/origin/trunk\n")
    assert 'branches: ["trunk"]' in write_workflows(tmp_path, force=False)[0].read_text()
