import asyncio
import json
import socket

import pytest

from agentbench.sandbox.docker import containers
from tests.support.containers import OBEDIENT, containers_of, in_slot, reply
from tests.support.slots import command, job

pytestmark = pytest.mark.docker

AS_COMMAND = command("python", "agent.py")
LOOK_AROUND = """
import glob, stat
def read(path):
    try:
        return open(path, errors="replace").read()
    except OSError:
        return ""
files = [
    os.path.join(folder, name)
    for top in os.listdir("/") if top not in ("proc", "sys", "usr")
    for folder, _, names in os.walk("/" + top) for name in names
]
answer = {
    "environments": " ".join(map(read, glob.glob("/proc/*/environ"))) + str(os.environ),
    "status": dict(line.split(":\\t") for line in read("/proc/self/status").splitlines()),
    "interfaces": [name for _, name in socket.if_nameindex()],
    "routes": read("/proc/net/route").splitlines()[1:],
    "sockets": [file for file in files if stat.S_ISSOCK(os.lstat(file).st_mode)],
    "checkout": sorted(file for file in files if file.startswith("/srv/agentbench")),
    "connect": socket.socket().connect_ex(("127.0.0.1", PORT)),
    "cwd": os.getcwd(),
}
"""


def test_an_agent_sees_no_token_socket_network_or_answers(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT)
    for hidden in (".env", ".env.local", "baselines/hello.json", "cassettes/hello.json"):
        project.write(f"agents/{agent_id}/{hidden}", "hush")
    secrets = dict.fromkeys(("GITHUB_TOKEN", "INPUT_GITHUB-TOKEN", "OPENAI_API_KEY"), "hush")

    async def scenario(slot):
        with socket.create_server(("127.0.0.1", 0)) as ours:
            seen = await reply(slot, LOOK_AROUND.replace("PORT", str(ours.getsockname()[1])))
        both = [engine.client.api.inspect_container(c) for c in containers_of(engine, agent_id)]
        return json.loads(seen), both

    seen, both = in_slot(project, agent_id, scenario, environ=secrets)

    assert "hush" not in seen["environments"]
    assert "lo" in seen["interfaces"]
    assert not [interface for interface in seen["interfaces"] if interface.startswith("eth")]
    assert seen["routes"] == []
    assert seen["connect"] != 0
    assert seen["sockets"] == []
    assert seen["cwd"] == f"/srv/agentbench/agents/{agent_id}"
    assert [path.removeprefix(seen["cwd"]) for path in seen["checkout"]] == [
        *("/agent.py", "/agent.toml", "/cases.toml", "/requirement.md")
    ]
    assert seen["status"]["Uid"].split()[0] == "65534"
    assert int(seen["status"]["CapBnd"], 16) == 0
    assert seen["status"]["NoNewPrivs"] == "1"
    assert len(both) == 2
    for container in both:
        limits = container["HostConfig"]
        assert container["Mounts"] == []
        assert limits["CapDrop"] == ["ALL"]
        assert limits["Memory"] > 0
        assert limits["PidsLimit"] == containers.PROCESSES
        assert limits["LogConfig"]["Type"] == "none"


HARMLESS = [
    "open(os.environ['HOME'] + '/notes', 'w').write('x')",
    "open(os.environ['TMPDIR'] + '/notes', 'w').write('x')",
    "open('/dev/null', 'w').write('x')",
    "open('/tmp/brief', 'w').write('x'); os.remove('/tmp/brief')",
    "os.mkdir('brief'); open('brief/x', 'w').close(); os.remove('brief/x'); os.rmdir('brief')",
    "import tempfile; tempfile.TemporaryFile(dir='.').write(b'x')",
    "import multiprocessing; multiprocessing.Lock()",
    "open('data/stock.txt', 'r+').read()",
]


def test_cases_that_leave_no_file_share_a_container_and_not_a_home(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT)
    project.write(f"agents/{agent_id}/data/stock.txt", "12")

    async def scenario(slot):
        first = containers_of(engine, agent_id)
        for code in HARMLESS:
            await reply(slot, code)
            assert containers_of(engine, agent_id) == first, code
        return await reply(slot, "answer = os.path.exists(os.environ['HOME'] + '/notes')")

    assert in_slot(project, agent_id, scenario) == "false"


def test_no_case_sees_what_an_earlier_one_wrote(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT)
    project.write(f"agents/{agent_id}/data/stock.txt", "12")
    look = (
        "answer = [open('data/stock.txt').read(), os.listdir('/var/tmp'), os.listdir('/dev/shm')]"
    )

    async def scenario(slot):
        for path in ("data/stock.txt", "/var/tmp/x", "/dev/shm/x"):
            await reply(slot, f"open({path!r}, 'w').write('11')")
            assert json.loads(await reply(slot, look)) == ["12", [], []], path
            assert len(containers_of(engine, agent_id)) == 2

    in_slot(project, agent_id, scenario)


@pytest.mark.parametrize("manifest", [None, AS_COMMAND], ids=["python", "command"])
def test_no_container_outlives_a_time_out(engine, project, agent_id, manifest):
    project.agent(agent_id, OBEDIENT, manifest=manifest)
    stubborn = "signal.signal(signal.SIGTERM, signal.SIG_IGN); os.fork(); time.sleep(600)"

    async def scenario(slot):
        outcome = await slot.run(job(stubborn, timeout=0.5))
        assert "timed out after 0.5 s" in outcome.error
        assert containers_of(engine, agent_id) == []
        return await reply(slot, "answer = 'well'")

    assert in_slot(project, agent_id, scenario) == '"well"'


def test_a_command_agents_faults_cost_one_case_each(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT, manifest=AS_COMMAND)
    daemon = "subprocess.Popen(['sleep', '600'], start_new_session=True, stdout=-3, stderr=-3)"
    locked = "os.makedirs(p := os.environ['HOME'] + '/a/b'); os.chmod(p + '/..', 0)"
    look = (
        "answer = [len(os.listdir('/agentbench/scratch')), [p for p in os.listdir('/proc') "
        "if p.isdigit() and b'sleep' in open(f'/proc/{p}/cmdline', 'rb').read()]]"
    )

    async def scenario(slot):
        first = containers_of(engine, agent_id)
        await reply(slot, daemon, locked)
        assert json.loads(await reply(slot, look)) == [1, []]

        crashed = await slot.run(job("os.write(2, b'caf\\xe9 closed\\n'); os._exit(3)"))
        assert "exited with code 3" in crashed.error
        assert "closed" in crashed.log
        killed = await slot.run(job("os.kill(os.getpid(), signal.SIGKILL)"))
        assert "killed by SIGKILL" in killed.error
        assert containers_of(engine, agent_id) == first

        flood = await slot.run(job("while True: os.write(2, b'x' * 65535 + b'\\n')"))
        assert "MiB" in flood.error
        assert len(await reply(slot, f"answer = '{'x' * 3_000_000}'")) == 3_000_002

    in_slot(project, agent_id, scenario)


def test_a_case_whose_sidecar_is_lost_is_an_error_and_the_next_runs(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT)

    async def scenario(slot):
        details = map(engine.client.api.inspect_container, containers_of(engine, agent_id))
        sidecar = next(c["Id"] for c in details if c["HostConfig"]["PidMode"])
        asked = asyncio.Event()
        case = asyncio.create_task(slot.run(job("pass", "time.sleep(600)", on_turn=asked.set)))
        await asked.wait()
        await asyncio.to_thread(engine.client.api.kill, sidecar)
        return await case, await reply(slot, "answer = 'well'")

    lost, after = in_slot(project, agent_id, scenario)

    assert lost.error
    assert after == '"well"'


def test_a_missing_program_is_named(project, agent_id):
    project.agent(agent_id, manifest=command("ruby", "agent.rb"))

    outcome = in_slot(project, agent_id, lambda slot: slot.run(job()))

    assert outcome.error.startswith("ruby could not start in the agent's container (exec: ")
    assert "executable file not found" in outcome.error
