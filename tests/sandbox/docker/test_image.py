import asyncio
import json

import pytest

from agentbench.errors import AgentbenchError
from agentbench.sandbox.docker import containers
from agentbench.sandbox.docker.build import REPOSITORY, outdated
from agentbench.sandbox.docker.engine import Engine
from tests.support.containers import OBEDIENT, answer, images_of, in_slot, reply
from tests.support.engine import STEADY_PYTHON
from tests.support.slots import command, job, load

docker = pytest.mark.docker

SIX = "import six; answer = six.__version__"
SIBLING = (
    "import importlib.metadata, kit, six\n"
    "answer = [kit.WORD, six.__version__, importlib.metadata.version('kit')]"
)
# Copies `sh` to /out/agent, with the libraries that it needs at the places where it looks.
GATHER_A_SHELL = """
import os, re, shutil, subprocess
listing = subprocess.check_output(["sh"], env={"LD_TRACE_LOADED_OBJECTS": "1"}, text=True)
for path in re.findall(r"(/\\S+) \\(0x", listing):
    os.makedirs("/out" + os.path.dirname(path), exist_ok=True)
    shutil.copy(path, "/out" + path)
shutil.copy("/bin/sh", "/out/agent")
"""


def prepare(project, agent_id):
    async def main():
        async with Engine(0, project.env) as engine:
            await engine.prepare(load(project, agent_id))

    asyncio.run(main())


def with_dockerfile(project, agent_id, text, source=OBEDIENT, context=".", **tables):
    build = {"dockerfile": "Dockerfile", "context": context}
    folder = project.agent(agent_id, source, manifest={"build": build, **tables})
    (folder / context / "Dockerfile").write_text(text)


def package(name, *dependencies, rest=""):
    return (
        f'[project]\nname = "{name}"\nversion = "1.5"\nrequires-python = ">=3.11"\n'
        f"dependencies = {json.dumps(dependencies)}\n"
        f'[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n{rest}'
    )


@docker
def test_an_image_is_built_once_and_an_edit_keeps_the_dependencies(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT)
    project.write("requirements.txt", "six==1.16.0")
    project.write(".python-version", "3.11")

    def layers(tag):
        return engine.client.api.inspect_image(tag)["RootFS"]["Layers"]

    assert answer(project, agent_id, SIX) == '"1.16.0"'
    [first] = images_of(engine, agent_id)
    tagged = engine.client.api.inspect_image(first)["Metadata"]["LastTagTime"]
    prepare(project, agent_id)
    assert images_of(engine, agent_id) == [first]
    assert engine.client.api.inspect_image(first)["Metadata"]["LastTagTime"] == tagged

    project.edit(f"agents/{agent_id}/agent.py", '"done"', '"edited"')
    assert answer(project, agent_id, "pass") == '"edited"'
    [second] = set(images_of(engine, agent_id)) - {first}
    assert layers(second)[:-1] == layers(first)[:-1]


@docker
def test_a_uv_workspace_imports_its_sibling_and_follows_the_lock_alone(engine, project, agent_id):
    project.agent(agent_id, OBEDIENT)
    project.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["agents/*", "libs/*"]')
    sources = "[tool.uv.sources]\nkit = { workspace = true }"
    project.write(f"agents/{agent_id}/pyproject.toml", package("bot", "kit", rest=sources))
    project.write("libs/kit/pyproject.toml", package("kit", "six"))
    project.write("libs/kit/src/kit/__init__.py", "WORD = 'sibling'")

    for version in ("1.16.0", "1.17.0"):
        engine.uv_lock(project.root, "--upgrade-package", f"six=={version}")
        assert json.loads(answer(project, agent_id, SIBLING)) == ["sibling", version, "1.5"]


@docker
def test_requirements_may_name_local_packages_and_their_scripts(project, agent_id):
    project.agent(agent_id, manifest=command("kit-agent"))
    project.write(f"agents/{agent_id}/requirements.txt", "-e ../../kit\n../../old")
    scripts = '[project.scripts]\nkit-agent = "kit:main"'
    project.write("kit/pyproject.toml", package("kit", "six==1.16.0", rest=scripts))
    project.write("old/setup.py", "import setuptools; setuptools.setup(name='old', version='1')")
    project.write("old/legacy.py", "WORD = 'legacy'")
    project.write(
        "kit/kit.py",
        """
        import json, legacy, six
        def main():
            input()
            print(json.dumps({"content": f"{legacy.WORD} {six.__version__}"}))
        """,
    )
    assert answer(project, agent_id, "Hello") == "legacy 1.16.0"


@docker
@pytest.mark.parametrize(
    ("pyproject", "lock"),
    [
        (package("bot", "six==1.16.0"), None),
        (package("bot", "six"), '[[package]]\nname = "six"\nversion = "1.16.0"'),
    ],
    ids=["no lock", "poetry.lock"],
)
def test_a_pyproject_needs_no_uv_lock(project, agent_id, pyproject, lock):
    project.agent(agent_id, OBEDIENT)
    project.write("pyproject.toml", pyproject)
    if lock:
        project.write("poetry.lock", lock)
    assert answer(project, agent_id, SIX) == '"1.16.0"'


@docker
def test_an_npm_workspace_imports_its_sibling_and_follows_the_lock_alone(engine, project, agent_id):
    project.agent(agent_id, manifest=command("node", "agent.cjs"))
    project.write("package.json", {"workspaces": ["agents/*", "kit"]})
    own = {"name": "bot", "dependencies": {"kit": "*"}, "scripts": {"postinstall": "exit 1"}}
    project.write(f"agents/{agent_id}/package.json", own)
    project.write("kit/index.js", "module.exports = require('ms/package.json').version")
    project.write(
        f"agents/{agent_id}/agent.cjs",
        "process.stdin.on('data', () => console.log(JSON.stringify({content: require('kit')})))",
    )

    for version in ("2.1.2", "2.1.3"):
        for wanted in (version, "^2.1.0"):  # the lock holds a version that the range leaves open
            kit = {"name": "kit", "version": "1.0.0", "dependencies": {"ms": wanted}}
            project.write("kit/package.json", kit)
            engine.add_npm_packages(project.root)
        project.write("node_modules/ms/package.json", {"version": "the laptop's"})
        assert answer(project, agent_id, "Hello") == version
        (project.root / "node_modules/ms/package.json").unlink()


@docker
def test_a_dockerfile_gives_the_user_the_variables_and_the_folder(project, agent_id):
    text = f"FROM {STEADY_PYTHON}\nWORKDIR /app\nCOPY . .\nENV MOOD=calm\nUSER nobody\nCMD exit 1"
    with_dockerfile(project, agent_id, text, context="../..")
    project.write(".env", "hush")
    project.write(".dockerignore", "*.toml")
    look = "answer = [os.getcwd(), os.getuid(), os.environ['MOOD'], sorted(os.listdir('/app'))]"

    seen = json.loads(answer(project, agent_id, look))

    assert seen == [f"/app/agents/{agent_id}", 65534, "calm", ["Dockerfile", "agents"]]


@docker
def test_a_dockerfile_with_no_workdir_gets_the_files_and_its_root_is_watched(project, agent_id):
    with_dockerfile(project, agent_id, f"FROM {STEADY_PYTHON}")
    places = ("/usr/local/lib/mark", "/etc/hosts")

    async def scenario(slot):
        for place in places:
            await reply(slot, f"open({place!r}, 'a').write('mark')")
            look = f"answer = os.path.exists({place!r}) and 'mark' in open({place!r}).read()"
            assert await reply(slot, look) == "false"

    in_slot(project, agent_id, scenario)


@docker
@pytest.mark.parametrize("source", ["image", "dockerfile"])
def test_a_base_that_was_rebuilt_under_the_same_name_is_used(engine, project, agent_id, source):
    base = f"{REPOSITORY}:{agent_id}-base"
    if source == "image":
        project.agent(agent_id, OBEDIENT, manifest={"build": {"image": base}})
    else:
        with_dockerfile(project, agent_id, f"FROM {base}\nWORKDIR /app\nCOPY . .")

    for edition in ("first", "second"):
        engine.build(f"FROM {STEADY_PYTHON}\nENV EDITION={edition} FOR={agent_id}", base)
        assert answer(project, agent_id, "answer = os.environ['EDITION']") == f'"{edition}"'


@docker
def test_an_image_with_a_workdir_runs_as_it_is(engine, project, agent_id):
    base = f"{REPOSITORY}:{agent_id}-base"
    manifest = {"build": {"image": base}, "launch": {"workdir": "/opt/agent"}}
    folder = project.agent(agent_id, OBEDIENT, manifest=manifest)
    engine.build(f"FROM {STEADY_PYTHON}\nCOPY agent /opt/agent", base, {"agent": folder})
    (folder / "agent.py").unlink()

    assert answer(project, agent_id, "answer = os.getcwd()") == '"/opt/agent"'
    assert images_of(engine, agent_id) == [base]


@docker
@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("RUN echo no such tool >&2; exit 7", r"Dockerfile failed at `RUN echo.*\n  no such tool$"),
        ("COPY absent.txt /", r"failed at `COPY absent.txt /`.*\n.*absent\.txt"),
        ("RUN --mount=type=secret,id=x ls", r"name it as \[build\] image"),
        ("FORM x", r"could not build .*Dockerfile: .*FORM"),
    ],
)
def test_a_broken_dockerfile_gets_one_clear_error(project, agent_id, steps, message):
    with_dockerfile(project, agent_id, f"FROM {STEADY_PYTHON}\n{steps}")
    with pytest.raises(AgentbenchError, match=message):
        answer(project, agent_id, "pass")


@docker
def test_an_image_without_python_is_tried_only_once(project, agent_id, monkeypatch):
    with_dockerfile(project, agent_id, f"FROM {STEADY_PYTHON}\nWORKDIR /app\nENV PATH=/bin")

    async def main():
        agent = load(project, agent_id)
        async with Engine(0, project.env) as engine:
            await engine.prepare(agent)
            for _ in range(2):
                with pytest.raises(AgentbenchError, match="has no python3 on its PATH"):
                    await engine.sandbox(agent)
                monkeypatch.setattr(containers, "create_for_agent", None)

    asyncio.run(main())


@docker
def test_an_image_that_cannot_be_had_is_named(project, agent_id):
    project.agent(agent_id, OBEDIENT, manifest={"build": {"image": "Not A Name"}})
    with pytest.raises(AgentbenchError, match=r"could not pull .*`docker pull Not A Name` works"):
        prepare(project, agent_id)


@docker
def test_an_image_needs_no_program_but_the_agent(project, agent_id):
    script = r"""while read line; do echo "{\"content\": \"$(echo /*)\"}"; done"""
    with_dockerfile(
        project,
        agent_id,
        f"FROM {STEADY_PYTHON} AS build\nCOPY gather.py /\nRUN python /gather.py\n"
        "FROM scratch\nCOPY --from=build /out /\nWORKDIR /app",
        **command("/agent", "-c", script),
    )
    project.write(f"agents/{agent_id}/gather.py", GATHER_A_SHELL)

    async def scenario(slot):
        return [await reply(slot, "Hello") for _ in range(2)]

    first, second = in_slot(project, agent_id, scenario)

    assert first == second
    assert "/agent" in first.split()
    assert "/bin" not in first.split()


@docker
def test_dependencies_that_conflict_name_their_file(project, agent_id):
    project.agent(agent_id, OBEDIENT)
    project.write("requirements.txt", "six==1.16.0\nsix==1.17.0")
    with pytest.raises(AgentbenchError, match=r"(?s)for .*requirements\.txt failed.*six==1\.16\.0"):
        prepare(project, agent_id)


def test_only_an_agents_own_old_images_are_pruned():
    day = 24 * 3600

    def images(agent, *days):
        return [{"Created": d * day, "RepoTags": [f"{REPOSITORY}:{agent}-{d:020}"]} for d in days]

    others = [*images("bot-two", 1, 2), {"Created": 0, "RepoTags": None}]
    assert outdated(images("bot", 1, 2, 3, 4) + others, "bot", 9 * day) == [
        f"{REPOSITORY}:bot-{1:020}"
    ]
    assert outdated(images("bot", 1, 2, 3, 4), "bot", 1.5 * day) == []


@docker
def test_a_dockerfile_of_agentbehaviorbench_gets_the_folder_that_it_copies(project, agent_id):
    text = (
        f"FROM {STEADY_PYTHON}\nENV PYTHONPATH=/opt/runtime\nWORKDIR /opt/agent\n"
        "COPY .abb-runtime/ /opt/runtime/\nCOPY agent.py ./\nUSER nobody"
    )
    with_dockerfile(project, agent_id, text, launch={"workdir": "/opt/agent"})
    project.write(f"agents/{agent_id}/.dockerignore", ".*")

    async def scenario(slot):
        assert await reply(slot, "answer = os.listdir('/opt/runtime')") == '["agentbench"]'
        return await slot.run(job("import agentbench.observe"))

    error = in_slot(project, agent_id, scenario).error
    assert "copy that package to .abb-runtime/agentbench" in error
