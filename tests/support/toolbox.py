"""Traces as plain data, and the command line run within the test's own process."""

import json
from pathlib import Path

import pytest

from agentbench.cli import main
from agentbench.errors import InvalidFileError
from agentbench.trace.load import trace_from_bytes
from tests.support.project import Ran

# In two halves, so that scanners for leaked keys leave this file alone.
KEY = "sk-" + "Fake0Key0For0Tests0Only"


def ferry(route="hoy", reply="The next sailing is at 09:40.", **fields):
    call = {"name": "sailings", "arguments": {"route": route}, "result": "09:40", "latencyMs": 12}
    return {
        "name": "ferry",
        "model": "harbour-1",
        "steps": [
            {"kind": "user", "content": "When is the next ferry?"},
            {"kind": "assistant", "content": "Checking.", "toolCalls": [call]},
            {"kind": "assistant", "content": reply, "toolCalls": []},
        ],
        **fields,
    }


def imported(document):
    """The steps that `document` loads as."""
    return trace_from_bytes(json.dumps(document).encode(), "in.json", "in").to_dict()["steps"]


def refusal(document):
    with pytest.raises(InvalidFileError) as raised:
        imported(document)
    return str(raised.value)


def save(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def saved(name):
    return json.loads(Path(name).read_bytes())


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command in an empty folder, which is also the test's current one."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exited:
            main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        if "this is a bug in agentbench" in err:
            raise AssertionError(Path(err.split()[-1]).read_text())
        return Ran(exited.value.code, out, err)

    return run
