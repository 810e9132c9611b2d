"""Hosts whose AppArmor denies signals, or a view of another container's files.

The kernel denies both here too, through seccomp.
"""

import json

import pytest

from agentbench.sandbox.docker import containers
from tests.support.containers import HANG, OBEDIENT, containers_of, in_slot, reply
from tests.support.engine import STEADY_PYTHON
from tests.support.slots import command, job

pytestmark = pytest.mark.docker

DAEMON = "subprocess.Popen(['sleep', '600'], start_new_session=True, stdout=-3, stderr=-3)"
LOOK = (
    "answer = [os.listdir('/var/tmp'), os.listdir(os.environ['HOME']), [p for p in "
    "os.listdir('/proc') if p.isdigit() and b'sleep' in open(f'/proc/{p}/cmdline', 'rb').read()]]"
)


@pytest.fixture(autouse=True)
def confined(monkeypatch):
    create = containers._create

    def create_confined(client, program, labels, security=(), **limits):
        rules = [{"names": ["kill"], "action": "SCMP_ACT_ERRNO"}]
        if "pid_mode" in limits:
            # The sidecar then stays another user, to whom /proc/1/root is closed.
            rules.append({"names": ["setuid"], "action": "SCMP_ACT_ERRNO", "errnoRet": 0})
        profile = json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules})
        return create(client, program, labels, (*security, f"seccomp={profile}"), **limits)

    monkeypatch.setattr(containers, "_create", create_confined)


def assert_files_are_denied(engine, agent_id):
    both = map(engine.client.containers.get, containers_of(engine, agent_id))
    sidecar = next(each for each in both if each.attrs["HostConfig"]["PidMode"])
    assert b"Permission denied" in sidecar.exec_run(["ls", "/proc/1/root/"]).output


@pytest.mark.parametrize(
    "manifest", [None, command("python", "agent.py")], ids=["python", "command"]
)
def test_cases_end_and_leave_nothing_for_the_next(engine, project, agent_id, manifest):
    project.agent(agent_id, OBEDIENT, manifest=manifest)

    async def scenario(slot):
        assert_files_are_denied(engine, agent_id)
        first = containers_of(engine, agent_id)
        await reply(slot, "open(os.environ['HOME'] + '/notes', 'w').close()")
        assert json.loads(await reply(slot, LOOK)) == [[], [], []]
        assert containers_of(engine, agent_id) == first
        for leftover in (DAEMON, "open('/var/tmp/x', 'w').close()"):
            await reply(slot, leftover)
            assert json.loads(await reply(slot, LOOK)) == [[], [], []]
        assert "timed out" in (await slot.run(job(HANG, timeout=0.5))).error
        assert containers_of(engine, agent_id) == []

    in_slot(project, agent_id, scenario)


def test_an_image_without_python_gets_a_container_for_each_case(engine, project, agent_id):
    script = r"""read line; echo "{\"content\": \"$(ls $HOME)\"}"; echo >$HOME/x"""
    manifest = command("sh", "-c", script, build={"dockerfile": "Dockerfile"})
    project.agent(agent_id, manifest=manifest)
    dockerfile = f"FROM {STEADY_PYTHON}\nWORKDIR /app\nENV PATH=/bin\nUSER nobody"
    project.write(f"agents/{agent_id}/Dockerfile", dockerfile)

    async def scenario(slot):
        assert_files_are_denied(engine, agent_id)
        return [await slot.run(job()) for _ in range(2)]

    for outcome in in_slot(project, agent_id, scenario):
        assert (outcome.error, outcome.replies) == (None, ("",))


def test_an_agent_that_cannot_end_its_subprocess_is_given_the_remedy(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT)

    async def scenario(slot):
        for container in containers_of(engine, agent_id):
            options = engine.client.api.inspect_container(container)["HostConfig"]["SecurityOpt"]
            assert "apparmor=unconfined" in options
        return await slot.run(job(f"{DAEMON}.terminate()"))

    environ = {"AGENTBENCH_APPARMOR_PROFILE": "unconfined"}
    error = in_slot(project, agent_id, scenario, environ=environ).error
    assert "PermissionError" in error
    assert "set AGENTBENCH_APPARMOR_PROFILE=unconfined" in error
