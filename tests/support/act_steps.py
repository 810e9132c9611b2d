"""Stand-ins for GitHub's own actions, which cannot be downloaded here.

Each is a composite action that posts its inputs to the fake GitHub. The job's folders are on this
machine, so the work is done here, and the answer becomes the step's outputs.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

# Each action's inputs with their defaults, and its outputs.
STAND_INS = {
    "actions/checkout@v7": {"": ({"ref": "", "persist-credentials": "true"}, ())},
    "actions/upload-artifact@v7": {"": ({"name": "artifact", "path": ""}, ())},
    "actions/cache@v6": {
        "restore": ({"path": "", "key": "", "restore-keys": ""}, ("cache-matched-key",)),
        "save": ({"path": "", "key": ""}, ()),
    },
}
RUNNER_TEMP = "/tmp"  # as act has it
_POST = """
import json, os, urllib.request
inputs = {key[5:]: value for key, value in os.environ.items() if key.startswith("WITH_")}
address = os.environ["GITHUB_SERVER_URL"] + "/runner/" + os.environ["STEP"]
with open(os.environ["GITHUB_OUTPUT"], "ab") as outputs:
    outputs.write(urllib.request.urlopen(address, json.dumps(inputs).encode()).read())
"""


def write_stand_ins(folder: Path):
    """Returns the folder of each `NAME@REF`."""
    folders = {}
    for reference, actions in STAND_INS.items():
        name = reference.removeprefix("actions/").partition("@")[0]
        folders[reference] = folder / name
        for path, (inputs, outputs) in actions.items():
            env = {f"WITH_{k.replace('-', '_')}": f"${{{{ inputs['{k}'] }}}}" for k in inputs}
            env["STEP"] = (path or name).replace("-", "_")
            step = {"id": "post", "shell": "python", "run": _POST, "env": env}
            action = {
                "name": name,
                "description": "A stand-in",
                "inputs": {key: {"default": value} for key, value in inputs.items()},
                "outputs": {k: {"value": f"${{{{ steps.post.outputs.{k} }}}}"} for k in outputs},
                "runs": {"using": "composite", "steps": [step]},
            }
            (folder / name / path).mkdir(parents=True, exist_ok=True)
            (folder / name / path / "action.yml").write_text(yaml.safe_dump(action))
    return folders


@dataclass(frozen=True)
class Cache:
    scope: str  # the ref whose run saved it
    key: str
    archive: Path


class Steps:
    """What those actions do for one job."""

    def __init__(self, job, caches):
        self._job, self._caches = job, caches
        self.checked_out, self.restored, self.saved = None, None, None

    def checkout(self, ref, persist_credentials):
        repository = self._job.hub.repository
        assert persist_credentials == "false", "the token would be left in the checkout"
        self.checked_out = repository.resolve(ref or self._job.environment()["GITHUB_SHA"])
        repository.check_out(self.checked_out, self._job.workspace)
        return {}

    def upload_artifact(self, name, path):
        self._job.hub.upload(self._job.run, name, self._job.workspace / path)
        return {}

    def restore(self, path, key, restore_keys):
        """The newest whose key starts so, from the run's own ref or else the default branch."""
        found = (
            cache
            for scope in (self._job.ref, "refs/heads/main")
            for prefix in (key, *restore_keys.split())
            for cache in reversed(self._caches)
            if cache.scope == scope and cache.key.startswith(prefix)
        )
        self.restored = next(found, None)
        if self.restored is None:
            return {}
        self._folder(path).mkdir(exist_ok=True)
        self._tar("-x", self.restored.archive, path)
        return {"cache-matched-key": self.restored.key}

    def save(self, path, key):
        """A key that is taken stays as it is."""
        assert len(key) <= 512 and "," not in key, "GitHub refuses this key"
        if not any((cache.scope, cache.key) == (self._job.ref, key) for cache in self._caches):
            archive = self._job.hub.folder / f"cache-{self._job.hub.next_id()}.tzst"
            self._tar("-c", archive, path, ".")
            self.saved = Cache(self._job.ref, key, archive)
            self._caches.append(self.saved)
        return {}

    def _folder(self, path):
        return self._job.temp / Path(path).relative_to(RUNNER_TEMP)

    def _tar(self, mode, archive, path, *names):
        command = ["tar", mode, "--zstd", "-f", archive, "-C", self._folder(path), *names]
        subprocess.run(command, check=True)
