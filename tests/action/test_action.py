"""The Action's own image, with agents in sibling containers and a fake GitHub."""

import json
import re

import pytest

from tests.support.action_image import Runner, build_action, finished, job_network
from tests.support.containers import HANG, OBEDIENT, containers_of, hanging
from tests.support.engine import REPOSITORY
from tests.support.fake_github import unzipped
from tests.support.fake_github_jobs import commented, on_branch, pushed
from tests.support.provider import Provider, call
from tests.support.slots import eventually

# The first of them also downloads packages and builds the image.
pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]

OPENAI_PINS = REPOSITORY / "agents/support/requirements.txt"
AGENT = """
import json
from openai import OpenAI

TOOLS = [{"type": "function", "function": {"name": "lookup_order", "parameters": {}}}]

def respond(message):
    client, messages = OpenAI(), [{"role": "user", "content": message}]
    while True:
        answer = client.chat.completions.create(model="gpt-4o-mini", messages=messages, tools=TOOLS)
        reply = answer.choices[0].message
        if not reply.tool_calls:
            return reply.content + (" It ships today." if "order" in message else "")
        result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "paid"}
        messages += [reply.to_dict(), result]
"""


def model(request):
    if "order" not in request.user:
        return "Good morning."
    return "Your order is paid." if request.results else call("lookup_order", order_id="1234")


@pytest.fixture(scope="module")
def image(engine):
    return build_action(engine).id


@pytest.fixture
def github(engine, image, tmp_path, socket_folder):
    with job_network(engine, tmp_path / "github", socket_folder) as (hub, network):
        yield hub, Runner(engine, image, network)


def test_a_drifting_pull_request_goes_from_red_through_bless_to_green(
    engine, github, project, agent_id
):
    hub, runner = github
    folder = f"agents/{agent_id}"
    project.agent(agent_id, AGENT, cases={"order": ["Where is my order?"], "greet": ["Hi"]})
    project.write(f"{folder}/requirements.txt", OPENAI_PINS.read_bytes())
    engine.add_wheels("-r", OPENAI_PINS)
    with Provider(model) as provider:
        project.accept("--runtime", "docker", env=provider.env)
    files = {name: data for name, data in project.snapshot().items() if ".git/" not in name}
    hub.repository.commit("main", files)
    hub.repository.commit("feature", {f"{folder}/agent.py": AGENT.replace("today", "tomorrow")})
    pull = hub.open_pull("feature")
    reviewed_head = hub.head(pull)

    check = pushed(hub, pull)
    red = runner.step(check)
    assert red.code == 1, red.log
    report = unzipped(check.finish(red.code)["zip"])
    cases = {case["case"]: case for case in json.loads(report["result.json"])["cases"]}
    assert {name: case["verdict"] for name, case in cases.items()} == {
        "order": "drifted",
        "greet": "passed",
    }
    assert hub.state(pull) == "failure"
    [comment] = pull.posted
    assert "tomorrow" in comment
    assert "tomorrow" in check.summary
    assert containers_of(engine, agent_id) == []

    [line] = set(re.findall(r"/bless [0-9a-f]{32}$", comment, re.MULTILINE))
    blessed = runner.step(commented(hub, pull, line))
    assert blessed.code == 0, blessed.log
    baseline = f"{folder}/baselines/order.json"
    assert list(hub.repository.changed(reviewed_head, hub.head(pull))) == [baseline]
    committed = hub.repository.files(hub.head(pull))[baseline]
    assert committed == report[cases["order"]["recording"]]
    assert json.loads(committed)["steps"][1]["toolCalls"][0]["result"] == "paid"
    assert hub.state(pull) == "success"

    hub.statuses.clear()
    green = runner.step(pushed(hub, pull))
    assert green.code == 0, green.log
    assert hub.state(pull) == "success"


LOOK = """
try:
    service = bool(socket.create_connection(("github", 80), timeout=20))
except OSError:
    service = False
answer = {
    "service": service,
    "variables": [key for key in os.environ if key.startswith(("INPUT_", "ACTIONS_", "GITHUB_"))],
    "paths": [path for path in ("/github", "/var/run/docker.sock") if os.path.exists(path)],
}
"""


def test_only_network_true_reaches_the_jobs_services_and_no_agent_its_authority(
    github, project, agent_id
):
    hub, runner = github
    names = {True: agent_id, False: f"{agent_id}-closed"}
    for network, name in names.items():
        manifest = {"runtime": {"network": network, "confirm": False}}
        project.agent(name, OBEDIENT, cases={"look": [LOOK]}, manifest=manifest)
    hub.repository.commit_folder("main", project.root)

    job = on_branch(hub, "push")
    step = runner.step(job)

    assert step.code == 1, step.log
    report = unzipped(job.finish(step.code)["zip"])
    for network, name in names.items():
        recording = json.loads(report[f"{name}/recordings/look.json"])
        seen = json.loads(recording["steps"][-1]["content"])
        assert seen == {"service": network, "variables": [], "paths": []}


@pytest.mark.parametrize("signal", ["SIGTERM", "SIGSTOP"])
def test_a_cancelled_step_leaves_no_sibling(engine, github, project, agent_id, signal):
    hub, runner = github
    project.agent(agent_id, OBEDIENT, cases={"wait": [HANG]})
    hub.repository.commit_folder("main", project.root)

    job = on_branch(hub, "push")
    with runner.started(job) as container:
        eventually(lambda: hanging(engine, agent_id), 240)
        container.kill(signal)
        # GitHub kills only the docker client, so a step that is stuck stays until the post step.
        last = finished(container) if signal == "SIGTERM" else runner.step(job, post=True)
        assert last.code == (130 if signal == "SIGTERM" else 0), last.log
        assert containers_of(engine, agent_id) == []


def test_a_runner_with_no_docker_socket_gets_one_clear_error(github, project):
    hub, runner = github
    project.agent("bot", OBEDIENT)
    # The checkout is the step's working folder, and must not be importable.
    project.write("json.py", "raise SystemExit('the pull request ran beside the token')")
    hub.repository.commit_folder("main", project.root)

    step = runner.step(on_branch(hub, "push"), docker_socket=False)

    assert step.code == 2
    assert "No Docker engine answers" in step.log
    assert "`runtime: process`" in step.log
    assert "Traceback" not in step.log


def test_an_edit_to_our_source_reinstalls_nothing(engine, image):
    steps = [layer["CreatedBy"] for layer in reversed(engine.client.api.history(image))]
    copy_pins, install, copy_source, compile_source, entrypoint = steps[-5:]
    assert "/opt/agentbench/requirements/" in copy_pins
    assert "pip install" in install
    assert "COPY dir:" in copy_source
    assert "compileall" in compile_source and "pip" not in compile_source
    assert 'ENTRYPOINT ["/usr/local/bin/agentbench-action"]' in entrypoint


def test_the_image_has_no_uv_until_agents_run_as_processes(engine, image, github, project):
    hub, runner = github
    code = "import importlib.util as u; print(u.find_spec('uv'))"
    look = {"entrypoint": ["python", "-I", "-c", code], "remove": True}
    assert engine.client.containers.run(image, **look) == b"None\n"
    project.agent("bot", "import six\n\ndef respond(message):\n    return six.__version__\n")
    project.write("agents/bot/requirements.txt", "six==1.17.0\n")
    hub.repository.commit_folder("main", project.root)

    job = on_branch(hub, "push")
    step = runner.step(job, docker_socket=False, runtime="process")

    assert step.code == 1, step.log
    assert b"1.17.0" in unzipped(job.finish(step.code)["zip"])["bot/recordings/hello.json"]


INSTALL_EXTRA = """
import importlib.util, pathlib
from agentbench.github.check.packages import install_requirements

assert not importlib.util.find_spec("onnxruntime")
install_requirements(pathlib.Path("/opt/agentbench/requirements/semantic.txt"))
importlib.invalidate_caches()
import huggingface_hub, numpy, onnxruntime, tokenizers
print("installed")
"""


@pytest.mark.semantic
def test_the_semantic_extra_is_not_in_the_image_but_installs_there(engine, image):
    printed = engine.client.containers.run(
        image,
        entrypoint=["python", "-I", "-c", INSTALL_EXTRA],
        volumes=engine.mounts_for_wheels("-r", REPOSITORY / "requirements/semantic.txt"),
        remove=True,
    )
    assert printed == b"installed\n"
