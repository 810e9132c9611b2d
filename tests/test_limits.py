"""Past a limit, or out of room, a command refuses clearly and within a cap on its memory."""

import resource
import subprocess

import pytest

from agentbench.files import MAX_FILE_BYTES
from tests.support.project import COMMAND

ECHO = "def respond(message): return message * 2000\n"


def limited(project, *arguments, kind=resource.RLIMIT_DATA, most=600 << 20):
    return subprocess.run(
        [*COMMAND, *arguments],
        cwd=project.root,
        env=project.env | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(kind, (most, most)),
    )


def _sparse(path):
    with open(path, "wb") as file:
        file.truncate(50 * MAX_FILE_BYTES)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (_sparse, "over the limit of 128 MiB"),
        (lambda path: path.symlink_to("/dev/zero"), "over the limit of 128 MiB"),
        (lambda path: path.write_text("[" * 5_000_000), "deeper than the limit of 100"),
        (
            lambda path: path.write_text(
                '{"name": "a", "steps": [' + '{"kind":"assistant"},' * 1_000_000 + "{}]}"
            ),
            "1,000,000",
        ),
    ],
)
def test_a_trace_past_a_limit_is_refused(project, make, message):
    make(project.root / "big.json")
    refused = limited(project, "compare", "big.json", "big.json")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert message in refused.stderr
    assert refused.stderr.startswith("error: big.json")


def test_too_many_cases_are_refused(project):
    project.agent("shop", ECHO)
    project.write("agents/shop/cases.toml", "cases = [" + "{}," * 100_001 + "]")
    refused = limited(project, "run")
    assert refused.returncode == 2
    assert "cases has more than the limit of 100,000" in refused.stderr


@pytest.mark.parametrize("room", [10, 5_000, 30_000])
def test_a_run_that_cannot_write_its_report_is_not_green_and_the_next_works(project, room):
    project.agent("shop", ECHO)
    project.accept()
    before = project.snapshot()
    full = limited(project, "run", kind=resource.RLIMIT_FSIZE, most=room)
    assert (full.returncode, "cannot be written" in full.stderr) == (2, True)
    assert not (project.root / "agentbench-report/result.json").exists()
    assert project.snapshot() == before
    assert project.run().code == 0


def test_a_run_does_not_hold_the_traces_of_finished_cases(project):
    """Together, these baselines and recordings are larger than the cap."""
    reply = "ok " * 200_000
    cases = {f"case-{number}": ["Hi"] for number in range(250)}
    project.agent("echo", "def respond(message): return 'ok ' * 200_000", cases=cases)
    steps = [{"kind": "user", "content": "Hi"}, {"kind": "assistant", "content": reply}]
    for case in cases:
        project.write(f"agents/echo/baselines/{case}.json", {"name": case, "steps": steps})
    done = limited(project, "run", "--jobs", "2", most=250 << 20)
    assert (done.returncode, done.stdout.splitlines()[:1]) == (0, ["✓ 250 cases passed"])
