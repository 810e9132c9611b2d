"""What GitHub's runner prepares for a step: the event, the workspace and the variables."""

import json
import re

import yaml

from tests.support.fake_github import user

# What the scaffolded workflows grant.
CHECK = {"actions": "read", "contents": "read", "pull-requests": "write", "statuses": "write"}
BLESS = CHECK | {"contents": "write"}
READ_ONLY = dict.fromkeys(CHECK, "read")
WORKFLOW = ".github/workflows/agentbench.yml"
_FILE_COMMANDS = ("OUTPUT", "STEP_SUMMARY", "STATE")


class Job:
    """One job, not yet started. `workspace` and `temp` are laid out as the runner lays them."""

    def __init__(self, hub, event, payload, permissions, *, sha, checkout=True, run=None):
        self.hub, self.event, self.permissions, self.sha = hub, event, permissions, sha
        self.payload = {"repository": hub.repository_json(), "sender": user("writer")} | payload
        self.checkout = checkout
        self.run = run or self._new_run()
        self.attempt = self.run["run_attempt"]
        folder = hub.folder / f"job-{hub.next_id()}"
        self.workspace, self.temp = folder / "workspace", folder / "temp"
        self.workspace.mkdir(parents=True)
        for name in ("_github_home", "_github_workflow", "_runner_file_commands"):
            (self.temp / name).mkdir(parents=True)
        for name in _FILE_COMMANDS:
            (self.temp / "_runner_file_commands" / name).touch()
        (self.temp / "_github_workflow/event.json").write_text(json.dumps(self.payload))
        if checkout:
            hub.repository.check_out(sha, self.workspace)

    def _new_run(self):
        head = self.payload.get("pull_request", {}).get("head", {})
        run = {
            "id": self.hub.next_id(),
            "run_attempt": 1,
            "event": self.event,
            "path": WORKFLOW,
            "status": "in_progress",
            "conclusion": None,
            "actor": self.payload["sender"],
            "head_sha": self.sha,
            "head_branch": head.get("ref", "main"),
            "head_repository": head.get("repo", self.hub.repository_json()),
        }
        self.hub.runs.append(run)
        return run

    def sibling(self, *, checkout=None):
        """Another job of the same run and attempt."""
        checkout = self.checkout if checkout is None else checkout
        details = {"sha": self.sha, "checkout": checkout, "run": self.run}
        return Job(self.hub, self.event, self.payload, self.permissions, **details)

    def again(self):
        """The same job after a click on "Re-run"."""
        self.run.update(run_attempt=self.run["run_attempt"] + 1, status="in_progress")
        return self.sibling()

    @property
    def ref(self):
        if self.event == "pull_request":
            return f"refs/pull/{self.payload['pull_request']['number']}/merge"
        return "refs/heads/main"

    def granted_by(self, workflow):
        """The permissions of this job's token, by the workflow file. A fork's can only read."""
        [job] = yaml.safe_load(workflow.read_text())["jobs"].values()
        asked = job["permissions"]
        return dict.fromkeys(asked, "read") if self.permissions == READ_ONLY else asked

    @property
    def mounts(self):
        """Each folder that the runner mounts in an action's container, and where."""
        return {
            self.temp / "_github_home": "/github/home",
            self.temp / "_github_workflow": "/github/workflow",
            self.temp / "_runner_file_commands": "/github/file_commands",
            self.temp: "/github/runner_temp",
            self.workspace: "/github/workspace",
        }

    def environment(self, inputs=None, *, in_container=False):
        hub = self.hub

        def at(folder):
            return self.mounts[folder] if in_container else str(folder)

        commands = at(self.temp / "_runner_file_commands")
        inputs = {"github-token": hub.token(self.permissions)} | (inputs or {})
        return {
            "CI": "true",
            "HOME": at(self.temp / "_github_home"),
            "ACTIONS_RUNTIME_TOKEN": "runtime-token-of-the-job",
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": hub.api_url,
            "GITHUB_SERVER_URL": hub.url,
            "GITHUB_EVENT_NAME": self.event,
            "GITHUB_EVENT_PATH": at(self.temp / "_github_workflow") + "/event.json",
            "GITHUB_JOB": "check",
            "GITHUB_REF": self.ref,
            "GITHUB_REPOSITORY": hub.name,
            "GITHUB_REPOSITORY_ID": str(hub.id),
            "GITHUB_RUN_ID": str(self.run["id"]),
            "GITHUB_RUN_ATTEMPT": str(self.attempt),
            "GITHUB_SHA": hub.repository.resolve("main") if "pull" in self.event else self.sha,
            "GITHUB_WORKFLOW_REF": f"{hub.name}/{self.run['path']}@{self.ref}",
            "GITHUB_WORKSPACE": at(self.workspace),
            **{f"GITHUB_{name}": f"{commands}/{name}" for name in _FILE_COMMANDS},
            **{f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
        }

    def _written(self, name):
        return (self.temp / "_runner_file_commands" / name).read_text(encoding="utf-8")

    def _pairs(self, name):
        found = re.findall(r"^([\w-]+)<<(.+)\n((?s:.*?))\n\2$", self._written(name), re.MULTILINE)
        return {key: value for key, _, value in found}

    @property
    def outputs(self):
        return self._pairs("OUTPUT")

    @property
    def saved_state(self):
        """The variables that the runner adds for the post step."""
        return {f"STATE_{key}": value for key, value in self._pairs("STATE").items()}

    @property
    def summary(self):
        text = self._written("STEP_SUMMARY")
        return text if len(text.encode()) <= 1 << 20 else ""  # the runner drops a larger one

    def finish(self, code=0):
        """The workflow's upload step, and the end of the run. Returns the artifact, if any."""
        self.run.update(status="completed", conclusion="failure" if code else "success")
        report = self.workspace / self.outputs.get("report", "no report")
        if report.is_dir():
            return self.hub.upload(self.run, self.outputs["artifact"], report)
        return None


def pushed(hub, pull, action="synchronize", sender=None):
    """The check of a pull request's head."""
    sender = sender or pull.author
    payload = {"action": action, "pull_request": hub.pull_json(pull), "sender": user(sender)}
    read_only = pull.fork or sender == "dependabot[bot]"
    return Job(hub, "pull_request", payload, READ_ONLY if read_only else CHECK, sha=hub.head(pull))


def commented(hub, pull, body, login="writer", **changes):
    payload = {
        "action": "created",
        "comment": dict(hub.comment(pull, body, login)),
        "issue": {"number": pull.number, "pull_request": {"url": "a pull request"}},
        "sender": user(login),
    }
    main = hub.repository.resolve("main")
    return Job(hub, "issue_comment", payload | changes, BLESS, sha=main, checkout=False)


def labeled(hub, pull, label="agentbench:bless", login="writer"):
    pull.labels.append(label)
    payload = {"action": "labeled", "label": {"name": label}, "sender": user(login)}
    payload["pull_request"] = hub.pull_json(pull)
    permissions = READ_ONLY if pull.fork else BLESS
    return Job(hub, "pull_request", payload, permissions, sha=hub.head(pull), checkout=False)


def completed(hub, job):
    """The `workflow_run` job that follows `job`'s run."""
    payload = {"action": "completed", "workflow_run": dict(job.run)}
    main = hub.repository.resolve("main")
    return Job(hub, "workflow_run", payload, CHECK, sha=main, checkout=False)


def on_branch(hub, event, branch="main"):
    """A `push`, `schedule`, `workflow_dispatch` or `merge_group` job."""
    sha = hub.repository.resolve(branch)
    group = {"head_sha": sha, "base_sha": hub.repository.resolve("main")}
    payload = {"merge_group": group} if event == "merge_group" else {}
    if event == "push":
        payload = {"ref": f"refs/heads/{branch}", "after": sha, "deleted": False}
    return Job(hub, event, payload, CHECK, sha=sha)
