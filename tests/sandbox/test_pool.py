"""Which cases share a warm worker, and when it must not fork."""

import asyncio
import json

import pytest

from agentbench.runner.execution.pool import Pool
from tests.support.slots import NO_GATEWAY, is_running, job, load, outcome, outcomes

PARENT = "import os\nrespond = lambda m: str(os.getppid())\n"
IMPORTED_BY = "import os, openai\nrespond = lambda m: str(openai.importer == os.getpid())\n"


def install(project, source):
    """A stand-in for a library that workers load ahead, and the variable that finds it."""
    path = project.root.parent / "site-packages/openai.py"
    path.parent.mkdir()
    path.write_text(f"import os\nimporter = os.getpid()\n{source}")
    return {"PYTHONPATH": str(path.parent)}


def replies(results):
    return [result.error or result.replies[0] for result in results]


def test_idle_workers_are_reused_until_another_agent_s_turn(project):
    project.agent("one", PARENT)
    project.agent("two", PARENT)
    one, two = load(project, "one"), load(project, "two")

    async def worker_of(pool, agent):
        async with pool.slot(agent) as slot:
            return int((await slot.run(job())).replies[0])

    async def scenario():
        async with Pool(NO_GATEWAY, project.env) as pool:
            await pool.prepare(one, "process")
            await pool.prepare(two, "process")
            first = await asyncio.gather(worker_of(pool, one), worker_of(pool, one))
            assert len(set(first)) == 2
            assert await worker_of(pool, one) in first
            last = await worker_of(pool, two)
            assert not any(map(is_running, first))
        assert not is_running(last)

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("library", "imported_by_each_case"),
    [
        ("", False),
        ("import threading as t\nt.Thread(target=t.Event().wait, daemon=True).start()", True),
        ("import socket\nconnection = socket.socketpair()", True),
    ],
)
def test_a_library_is_loaded_ahead_only_if_forking_stays_safe(
    project, library, imported_by_each_case
):
    env = install(project, library)
    project.agent("bot", IMPORTED_BY, manifest={"runtime": {"env": env}})
    results = outcomes(project, *[job(env=env)] * 3)
    assert replies(results) == ["True", *[str(imported_by_each_case)] * 2]


def test_the_switch_gives_each_case_a_new_process(project):
    env = install(project, "")
    project.agent("bot", IMPORTED_BY, manifest={"runtime": {"env": env}})
    results = outcomes(project, *[job(env=env)] * 2, environ={"AGENTBENCH_NO_FORK": "1"})
    assert replies(results) == ["True", "True"]


def test_a_python_without_fork_that_prints_as_it_starts_still_works(project):
    env = install(project, "")
    project.write("../site-packages/sitecustomize.py", "import os\ndel os.fork\nprint('hello')")
    project.agent("bot", IMPORTED_BY, manifest={"runtime": {"env": env}})
    assert replies(outcomes(project, *[job(env=env)] * 2)) == ["True", "True"]


def test_the_user_s_own_module_is_never_loaded_ahead_whatever_its_name(project):
    project.agent("bot", IMPORTED_BY)
    project.write("agents/bot/openai.py", "import os\nimporter = os.getpid()")
    assert replies(outcomes(project, job(), job())) == ["True", "True"]


def test_a_client_built_on_import_gets_its_own_case_s_gateway(project):
    source = "import openai\nclient = openai.OpenAI()\nrespond = lambda m: str(client.base_url)\n"
    project.agent("bot", source)
    urls = [f"http://127.0.0.1:{NO_GATEWAY}/{case}/" for case in "abc"]
    jobs = [job(env={"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": url}) for url in urls]
    assert replies(outcomes(project, *jobs)) == urls


def test_a_changed_variable_of_the_manifest_gets_a_new_worker(project):
    source = "import json, time\nrespond = lambda m: json.dumps(time.timezone)\n"
    project.agent("bot", source, manifest={"runtime": {"env_keys": ["TZ"]}})
    results = outcomes(project, job(env={"TZ": "AAA-1"}), job(env={"TZ": "BBB2"}))
    assert [json.loads(reply) for reply in replies(results)] == [-3600, 7200]


def test_an_interpreter_that_dies_at_start_is_explained(project):
    project.agent("bot", PARENT, manifest={"runtime": {"python": "./broken"}})
    project.write("agents/bot/broken", "#!/bin/sh\necho 'no libpython' >&2\nexit 9").chmod(0o755)
    error = outcome(project).error
    assert "exited with code 9 while starting" in error
    assert error.endswith("It wrote: no libpython")
