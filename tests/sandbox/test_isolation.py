"""A case runs today's source, and sees nothing of the case before it."""

import json
import os
import py_compile

import pytest

from tests.support.containers import OBEDIENT, in_slot, reply
from tests.support.slots import answer, command, job, outcomes

PRINTS = "import json, rate; input(); print(json.dumps({'content': rate.RATE}))"
STARTS = (
    "import subprocess, sys\n"
    "argv = [sys.executable, '-c', 'import rate; print(rate.RATE, end=str())']\n"
    "respond = lambda m: subprocess.check_output(argv, text=True)"
)
PLACES = "glob.glob(os.environ['HOME'] + '/../') + glob.glob(os.environ['HOME'] + '/../*/')"
WRITE = f"import glob; [open(place + 'mark', 'w').close() for place in {PLACES}]"
LOOK = f"import glob; answer = [p for p in {PLACES} if os.path.exists(p + 'mark')]"


@pytest.mark.parametrize(
    ("source", "manifest"),
    [
        (PRINTS, command("python", "agent.py")),
        (PRINTS, command("sh", "-c", "python -m agent")),
        (STARTS, None),
    ],
    ids=["command", "module", "subprocess"],
)
def test_an_edit_that_bytecode_would_hide_is_run(project, source, manifest):
    project.agent("bot", source, manifest=manifest)
    path = project.write("agents/bot/rate.py", "RATE = '50'")
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    written = path.stat().st_mtime_ns
    project.write("agents/bot/rate.py", "RATE = '60'")
    os.utime(path, ns=(written, written))
    assert answer(project) == "60"


def test_the_agent_s_own_sitecustomize_still_runs(project):
    env = {"PYTHONPATH": str(project.write("site/sitecustomize.py", "WORD = 'own'").parent)}
    source = "import sitecustomize\nrespond = lambda m: sitecustomize.WORD"
    project.agent("bot", source, manifest={"runtime": {"env": env}})
    assert answer(project, env=env) == "own"


@pytest.mark.parametrize("manifest", [None, command("python", "agent.py")])
def test_what_a_process_writes_beside_its_home_is_removed(project, manifest):
    project.agent("bot", OBEDIENT, manifest=manifest)
    own, later = outcomes(project, job(WRITE, LOOK), job(LOOK))
    assert json.loads(own.replies[1])
    assert later.replies == ("[]",)


@pytest.mark.docker
def test_what_a_container_writes_beside_its_home_is_removed(project, agent_id):
    project.agent(agent_id, OBEDIENT)

    async def scenario(slot):
        return await reply(slot, WRITE, LOOK), await reply(slot, LOOK)

    own, later = in_slot(project, agent_id, scenario)
    assert json.loads(own)
    assert later == "[]"
