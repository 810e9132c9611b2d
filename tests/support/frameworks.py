"""Agents that use a real framework, in the environment of its example or a shared one.

An environment is cached by its dependency files, so copying the example's means one install.
"""

import asyncio
import json
import shutil
import subprocess
from functools import cache
from pathlib import Path

from agentbench.runner.configuration import load_registry
from agentbench.runner.execution.pool import Pool
from tests.support.namespace import loopback_only
from tests.support.needs import unavailable
from tests.support.provider import Provider

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    "langgraph": "langgraph-refunds",
    "crewai": "crewai-trips",
    "openai-agents": "openai-agents-triage",
    "mastra": "mastra-weather",
    "acp": "acp-notes",
}
SOURCES = ROOT / "tests/frameworks/agents"
ENVIRONMENTS = ROOT / "tests/frameworks/environments"
_DEPENDENCY_FILES = ("requirements.txt", "package.json", "package-lock.json")


@cache
def _node_version():
    if not shutil.which("node"):
        return ()
    printed = subprocess.run(["node", "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, printed.strip().lstrip("v").split(".")))


def require(framework):
    if framework in ("mastra", "node") and _node_version() < (22, 15):
        unavailable('Node.js agents need Node.js 22: eval "$(.ci/frameworks.sh)"')


def add_dependencies(folder, framework, environment=None):
    """`environment` names a folder of ENVIRONMENTS."""
    require(framework)
    source = ENVIRONMENTS / (environment or ("node" if framework == "node" else "newest"))
    if framework in EXAMPLES and not environment:
        source = ROOT / "agents" / EXAMPLES[framework]
    for name in _DEPENDENCY_FILES:
        if (file := source / name).exists():
            shutil.copy(file, folder)


def add_agent(
    project, name, framework, source=None, *, cases=None, adapter=None, environment=None, **manifest
):
    """Register an agent whose `source` defines `agent`, unless `adapter` says otherwise."""
    file = "agent.ts" if framework in ("mastra", "node") else "agent.py"
    start = {"command": ["python", file]} if framework == "acp" else {"binding": f"{file}:agent"}
    table = {
        key: value
        for key, value in {"type": framework, **start, **(adapter or {})}.items()
        if value
    }
    folder = project.agent(name, cases=cases, manifest={"adapter": table, **manifest})
    if source is not None:
        project.write(f"agents/{name}/{file}", source)
    add_dependencies(folder, framework, environment)
    return folder


def run_offline(project, script, *arguments):
    """Install the agents' environments, then run with loopback as the only network.

    Some frameworks bring a cloud's SDK, which may look for its cloud. With no `script` there is
    no provider.
    """

    async def install():
        async with Pool(0, project.env) as pool:
            for agent in load_registry(project.root / "registry.toml").agents:
                await pool.prepare(agent, "process")

    @loopback_only
    def run():
        if script is None:
            return project.run(*arguments)
        with Provider(script) as provider:
            return project.run(*arguments, env=provider.env | provider.gemini_env)

    asyncio.run(install())
    return run()


class Recorded:
    """The traces of a run, read before another replaces its report."""

    def __init__(self, project, ran):
        self.project, self.ran = project, ran
        self._traces = {
            name: json.loads(project.read(f"agentbench-report/{case['recording']}"))
            for name, case in ran.cases.items()
            if case["verdict"] == "new"
        }

    def steps(self, name):
        assert name in self._traces, json.dumps(self.ran.cases[name], indent=1)
        return self._traces[name]["steps"]

    def outline(self, name):
        return outline(self.steps(name))


def error_of(ran, name):
    assert ran.verdicts[name] == "error", ran.cases[name]
    return " ".join(ran.cases[name]["problems"])


def outline(steps):
    """Each assistant step as its text, or as a list of its calls. A failed call ends in `!`."""
    return [
        [
            f"{call['name']}({', '.join(map(str, call['arguments'].values()))})"
            + "!" * call.get("error", False)
            for call in step["toolCalls"]
        ]
        or step["content"]
        for step in steps
        if step["kind"] == "assistant"
    ]
