"""Agents of every kind on every supported Python, in a forked process and in a new one."""

import json

import pytest

from tests.support.containers import in_slot
from tests.support.engine import NEWEST_PYTHON, NODE, PYTHON, STEADY_PYTHON
from tests.support.pythons import VERSIONS, interpreter
from tests.support.slots import job, outcomes

AGENT = """
import asyncio, concurrent.futures, json, subprocess, sys

ECHO = [sys.executable, "-S", "-c", "print(49)"]

def square(number):
    return number * number

def plain():
    return square(7)

async def awaited():
    await asyncio.sleep(0)
    return await asyncio.to_thread(square, 7)

async def awaited_subprocess():
    child = await asyncio.create_subprocess_exec(*ECHO, stdout=subprocess.PIPE)
    return int((await child.communicate())[0])

def threads():
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        return pool.submit(square, 7).result()

def subprocesses():
    return int(subprocess.check_output(ECHO))

def process_pool():
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        return pool.submit(square, 7).result()

def answer(value):
    return json.dumps(["%d.%d" % sys.version_info[:2], value])

async def later(pending):
    return answer(await pending)

def respond(message):
    value = globals()[message]()
    return later(value) if asyncio.iscoroutine(value) else answer(value)
"""
KINDS = ("plain", "awaited", "awaited_subprocess", "threads", "subprocesses", "process_pool")
# By the second case, the worker has imported what the first one used.
JOBS = [job(*KINDS)] * 2


def assert_answered(results, version):
    for result in results:
        assert result.error is None, result.log
        assert [json.loads(reply) for reply in result.replies] == [[version, 49]] * len(KINDS)


@pytest.mark.parametrize("no_fork", ["", "1"], ids=["warm", "cold"])
@pytest.mark.parametrize("version", VERSIONS)
def test_agents_run_as_processes(project, version, no_fork):
    project.agent("bot", AGENT, manifest={"runtime": {"python": interpreter(version)}})
    assert_answered(outcomes(project, *JOBS, environ={"AGENTBENCH_NO_FORK": no_fork}), version)


@pytest.mark.docker
@pytest.mark.parametrize("version", ["3.12", "3.14"], ids=["default", "newest"])
def test_agents_run_in_containers(engine, project, agent_id, version):
    project.agent(agent_id, AGENT)
    project.write("requirements.txt", "six==1.16.0\n")
    if version == "3.14":
        engine.pull(NEWEST_PYTHON)
        project.write(".python-version", version)

    async def scenario(slot):
        return [await slot.run(one) for one in JOBS]

    for no_fork in ("", "1"):
        results = in_slot(project, agent_id, scenario, environ={"AGENTBENCH_NO_FORK": no_fork})
        assert_answered(results, version)


@pytest.mark.docker
@pytest.mark.parametrize("image", [STEADY_PYTHON, PYTHON, NEWEST_PYTHON, NODE])
def test_a_base_image_holds_the_version_that_its_tag_names(engine, image):
    program, _, tag = image.partition(":")
    if program == "node":
        engine.add_npm_packages()
    engine.pull(image)
    said = engine.client.containers.run(image, [program, "--version"], remove=True).decode()
    assert said.split()[-1].lstrip("v").startswith(tag.removesuffix("-slim") + ".")


@pytest.mark.parametrize(
    "broken",
    ["os.setpgid", "os.pipe", "select.select", "faulthandler.enable"],
    ids=["after the fork", "at the start", "while it relays", "in the case"],
)
def test_a_crash_of_the_worker_is_ours_and_gives_its_traceback(project, broken):
    source = f"import {broken.partition('.')[0]}\n{broken} = lambda *_: 1 / 0\n"
    env = {"PYTHONPATH": str(project.write("../site/sitecustomize.py", source).parent)}
    project.agent("bot", AGENT, manifest={"runtime": {"env": env}})
    (result,) = outcomes(project, job("plain", env=env))
    assert "This is a bug in agentbench, not in the agent" in result.error
    assert "Traceback" in result.log
    assert "worker.py" in result.log or "case.py" in result.log
    assert "ZeroDivisionError" in result.log
