"""Runs a repository's workflows, unedited, under act.

act, the Docker engine, the Action's image and git are real. GitHub, its own actions and the job's
image are stand-ins. act runs in a network namespace that has only loopback.
"""

import fcntl
import json
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.act_steps import RUNNER_TEMP, Steps, write_stand_ins
from tests.support.engine import PYTHON, REPOSITORY
from tests.support.needs import unavailable

ACTION = "acme/agentbench@v1"
ACTION_FILES = ("action.yml", "Dockerfile", ".dockerignore", "LICENSE", "entrypoint.py")
_JOB_IMAGE = "agentbench-tests-job:latest"
_WORKFLOWS = ".github/workflows/"
_CONFINED = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
_OFFLINE = [
    *("--pull=false", "--rebuild=false", "--action-offline-mode", "--no-cache-server"),
    *("--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
]
_FROM_THE_JOB = (
    *("GITHUB_API_URL", "GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_REPOSITORY_ID"),
    *("GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_WORKFLOW_REF", "GITHUB_REF"),
)


def copy_action(folder: Path):
    """This Action, as a repository of its own."""
    for name in ("src", "requirements"):
        shutil.copytree(
            REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ACTION_FILES:
        shutil.copy(REPOSITORY / name, folder)
    return folder


@dataclass
class WorkflowRun:
    code: int
    lines: list  # of act's log, as (its time, its fields)
    steps: Steps

    @property
    def log(self):
        return "\n".join(fields["msg"].rstrip() for _, fields in self.lines)


class Act:
    def __init__(self, engine, hub, network, folder: Path):
        self._program = os.environ.get("AGENTBENCH_TEST_ACT") or unavailable(
            "AGENTBENCH_TEST_ACT is not set; .ci/act.sh installs act"
        )
        self._engine, self._hub, self._network, self._folder = engine, hub, network, folder
        self.actions = write_stand_ins(folder / "actions")
        self.actions[ACTION] = copy_action(folder / "actions/agentbench")
        self.caches = []
        # act keeps a job's container alive with `tail`.
        recipe = f"FROM {PYTHON}\nCOPY tail /usr/local/bin/"
        engine.build(recipe, _JOB_IMAGE, {"tail": shutil.which("tail")})
        self.forget_images()

    def forget_images(self):
        """act reuses the image that it built for an action, whatever has changed since."""
        for image in self._engine.client.api.images("act-*-dockeraction"):
            for tag in image["RepoTags"]:
                self._engine.client.api.remove_image(tag, force=True, noprune=True)

    def run(self, job, workflow="agentbench.yml", *, secrets=None, env=None):
        """`job` gives the event. Its token gets the permissions that the workflow asks for."""
        job.run["path"] = _WORKFLOWS + workflow
        shutil.rmtree(job.workspace)
        job.workspace.mkdir()
        file = job.temp / workflow
        file.write_bytes(self._hub.repository.files(job.sha)[job.run["path"]])
        self._hub.runner = steps = Steps(job, self.caches)
        secrets = {"GITHUB_TOKEN": self._hub.token(job.granted_by(file))} | (secrets or {})
        given = job.environment()
        env = {name: given[name] for name in _FROM_THE_JOB} | (env or {})
        env |= {"SHA_REF": given["GITHUB_SHA"], "RUNNER_NAME": self._network}
        code, lines = self._start(
            job.event,
            *("--workflows", file, "--directory", job.workspace, "--bind"),
            *("--eventpath", job.temp / "_github_workflow/event.json"),
            # GitHub's runner shares its temporary folder with Docker actions, and act does not.
            *("--container-options", f"-v {job.temp}:{RUNNER_TEMP}"),
            *(f"--secret={name}={value}" for name, value in secrets.items()),
            *(f"--env={name}={value}" for name, value in env.items()),
        )
        job.run.update(status="completed", conclusion="failure" if code else "success")
        return WorkflowRun(code, lines, steps)

    def _start(self, *arguments):
        socket = f"unix://{self._engine.socket}"
        command = [
            *(*_CONFINED, self._program, *arguments, *_OFFLINE, "--json", "--rm"),
            *("--container-daemon-socket", socket, "--network", self._network),
            *("--platform", f"ubuntu-latest={_JOB_IMAGE}"),
            *(f"--local-repository={name}={folder}" for name, folder in self.actions.items()),
        ]
        env = {
            "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self._folder),
            "DOCKER_HOST": socket,
            "ACT_DISABLE_VERSION_CHECK": "1",
        }
        # act names a container after its workflow and job, so two runs at once would collide.
        with open(Path(tempfile.gettempdir(), "agentbench-tests-act.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with subprocess.Popen(
                command,
                cwd=self._folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ) as process:
                lines = [
                    (
                        time.time(),
                        json.loads(line) if line[0] == "{" else {"msg": line},
                    )
                    for line in process.stdout
                ]
        return process.returncode, lines
