"""`agentbench.frameworks`, called by a harness that runs in the framework's own environment."""

import json
import shutil
import sysconfig
from pathlib import Path

import pytest

from agentbench import AgentbenchError
from agentbench.frameworks import from_crewai, from_openai_agents
from tests.support.frameworks import ROOT, Recorded, add_dependencies, outline
from tests.support.provider import Provider, call

SOURCES = Path(__file__).with_name("agents")
CALLS = {
    "langgraph": "from_langgraph(agent.invoke({'messages': message}))",
    "openai-agents": "from_openai_agents(Runner.run_sync(agent, message))",
    "crewai": "from_crewai(agent.kickoff({'message': message}), user=message)",
}
HARNESS = """
    import sys
    from desk import *
    sys.path += {paths!r}  # as if agentbench were installed here too
    from agentbench.frameworks import *

    def respond(message):
        return {call}.to_bytes().decode()
"""


def script(request):
    return "Done." if request.results else [call("lookup_order", order_id=n) for n in "10"]


@pytest.mark.frameworks
@pytest.mark.timeout(900)
@pytest.mark.parametrize("framework", CALLS)
def test_a_result_becomes_the_trace_that_the_adapter_would_give(project, framework):
    paths = [str(ROOT / "src"), sysconfig.get_path("purelib")]
    source = HARNESS.format(paths=paths, call=CALLS[framework])
    folder = project.agent("own", source, manifest={"runtime": {"confirm": False}})
    add_dependencies(folder, framework)
    shutil.copy(SOURCES / f"{framework.replace('-', '_')}_agent.py", folder / "desk.py")
    shutil.copy(SOURCES / "shop.py", folder)
    with Provider(script) as provider:
        run = Recorded(project, project.run(env=provider.env))
    steps = json.loads(run.steps("own/hello")[-1]["content"])["steps"]
    assert steps[0] == {"kind": "user", "content": "Hello"}
    assert outline(steps) == [["lookup_order(1)", "lookup_order(0)!"], "Done."]
    assert steps[1]["toolCalls"][0]["result"] == "order 1 has shipped"


@pytest.mark.parametrize("convert", [from_crewai, from_openai_agents])
def test_anything_else_is_refused(convert):
    with pytest.raises(AgentbenchError, match=f"{convert.__name__} takes .*, got a str"):
        convert("the final answer")
