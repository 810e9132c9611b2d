"""One case at the oldest release that each adapter declares, and what is said outside the range."""

import json
import re
import shutil

import pytest

from agentbench.adapters.table import ADAPTERS
from tests.frameworks.test_conversations import CASES, DESKS, LOOKUPS, add_desk, flat, script
from tests.support.frameworks import (
    ENVIRONMENTS,
    SOURCES,
    Recorded,
    add_agent,
    error_of,
    require,
    run_offline,
)
from tests.support.provider import respond

REAL = [pytest.mark.frameworks, pytest.mark.timeout(900)]
CONVERSATION = {"conversation": CASES["conversation"]}
ONCE = {"confirm": False}
GRAPH = """
    import shop
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI
    from langgraph.prebuilt import create_react_agent
    from langgraph.types import interrupt

    @tool
    def issue_refund(order_id: str) -> str:
        "Refund an order."
        return interrupt("May I?")

    agent = create_react_agent(ChatOpenAI(), [tool(shop.lookup_order), issue_refund])
"""
OPENAI_AGENT = """
    import shop
    from agents import Agent, function_tool

    agent = Agent("desk", tools=[function_tool(shop.lookup_order)])
"""
CREW = """
    import shop
    from crewai import Agent, Crew, Task
    from crewai.tools import tool

    tools = [tool("lookup_order")(shop.lookup_order)]
    desk = Agent(role="desk", goal="Help", backstory=shop.DESK, tools=tools, llm="gpt-4o-mini")
    task = Task(description="Answer <<{message}>>", expected_output="An answer", agent=desk)
    agent = Crew(agents=[desk], tasks=[task])
"""
AI_SDK_4 = """
    import { openai } from "@ai-sdk/openai";
    import { streamText, tool } from "ai";
    import { z } from "zod";
    import { lookupOrder } from "./mastra_shop";

    // In this release a tool's exception ends the run, so the tool returns its error.
    const execute = (input: any) => lookupOrder(input).catch((error) => ({ error: error.message }));
    const lookup_order = tool({ parameters: z.object({ order_id: z.string() }), execute });
    export const agent = (messages: any[]) =>
      streamText({ model: openai("gpt-4o-mini"), messages, tools: { lookup_order }, maxSteps: 3 });
"""
GRAPH_JS = """
    import { tool } from "@langchain/core/tools";
    import { interrupt } from "@langchain/langgraph";
    import { createReactAgent } from "@langchain/langgraph/prebuilt";
    import { ChatOpenAI } from "@langchain/openai";
    import { z } from "zod";
    import { lookupOrder } from "./mastra_shop";

    const schema = z.object({ order_id: z.string() });
    const tools = [
      tool(lookupOrder, { name: "lookup_order", schema }),
      tool(async () => interrupt("May I?"), { name: "issue_refund", schema }),
    ];
    export const agent = createReactAgent({ llm: new ChatOpenAI({ model: "gpt-4o-mini" }), tools });
"""
MASTRA = (SOURCES / "mastra_agent.ts").read_text()


def real(*values):
    return [pytest.param(value, marks=REAL) for value in values]


def outline_of(project, name, responses=script):
    ran = run_offline(project, responses)
    return flat(Recorded(project, ran).outline(f"{name}/conversation"))


def as_gemini_2_0(request):
    """It sends no thought signatures, which ADK 1.0 cannot log."""
    response = respond(request, script(request))
    if request.protocol == "gemini":
        for part in response.body["candidates"][0]["content"]["parts"]:
            part.pop("thoughtSignature", None)
    return response


def add_old(project, framework, source, environment, cases=CONVERSATION):
    folder = add_agent(
        project, "old", framework, source, cases=cases, environment=environment, runtime=ONCE
    )
    shutil.copy(SOURCES / ("mastra_shop.ts" if "node" in environment else "shop.py"), folder)


def test_the_oldest_release_that_is_tested_is_the_one_that_is_declared():
    pins = "".join(file.read_text() for file in ENVIRONMENTS.glob("*/requirements.txt"))
    declared = [adapter.versions for adapter in ADAPTERS.values() if adapter.versions]
    tested = set(re.findall(r"^([\w-]+)==(\S+)", pins, re.MULTILINE))
    for file in ENVIRONMENTS.glob("*/package.json"):
        tested |= json.loads(file.read_text())["dependencies"].items()
    assert len(declared) == 9 and {(v.package, v.oldest) for v in declared} <= tested


@pytest.mark.parametrize("kind", real(*[k for k, desk in DESKS.items() if desk[0] != "node"][:4]))
def test_the_oldest_release_runs(project, kind):
    add_desk(project, kind, CONVERSATION, "oldest", runtime=ONCE)
    assert outline_of(project, kind, as_gemini_2_0) == [*LOOKUPS, "Done.", "About orders."]


@pytest.mark.parametrize("framework", real("openai-agents"))
def test_the_oldest_agents_sdk_runs(project, framework):
    add_old(project, framework, OPENAI_AGENT, "oldest")
    assert outline_of(project, "old") == [*LOOKUPS, "Done.", "About orders."]


@pytest.mark.parametrize("framework", real("langgraph"))
def test_the_oldest_langgraph_runs_and_resumes(project, framework):
    inputs = [*CASES["conversation"], "Refund 1", {"resume": "yes"}]
    add_old(project, framework, GRAPH, "oldest", {"conversation": inputs})
    outline = outline_of(project, "old")
    assert outline[:5] == [*LOOKUPS, "Done.", "About orders."]
    assert outline[5].startswith("interrupt(May I?")
    assert outline[6:] == ["issue_refund(1)", "Done."]


@pytest.mark.parametrize("framework", real("node", "mastra"))
def test_the_oldest_ai_sdk_and_mastra_run(project, framework):
    add_old(project, framework, MASTRA if framework == "mastra" else AI_SDK_4, "node-oldest")
    lookups = LOOKUPS if framework == "mastra" else [call.rstrip("!") for call in LOOKUPS]
    assert outline_of(project, "old") == [*lookups, "Done.", "About orders."]


@pytest.mark.parametrize("framework", real("node"))
def test_the_oldest_langgraph_js_runs_and_resumes(project, framework):
    inputs = [*CASES["conversation"], "Refund 1", {"resume": "yes"}]
    add_old(project, framework, GRAPH_JS, "node-oldest", {"conversation": inputs})
    outline = outline_of(project, "old")
    assert outline[:5] == [*LOOKUPS, "Done.", "About orders."]
    pending = [{"name": "issue_refund", "arguments": {"order_id": "1"}}]
    assert outline[5:] == [f"interrupt(May I?, {pending})", "issue_refund(1)", "Done."]


@pytest.mark.parametrize("environment", real("crewai-0.152", "crewai-1.6"))
def test_a_crew_that_asks_for_tools_in_prose_runs(project, environment):
    def in_prose(request):
        if "<<What did I ask?>>" in request.user:
            return "Final Answer: " + ("Orders." if "my orders" in request.user else "Nothing.")
        if b"has shipped" in request.data:
            return "Final Answer: Done."
        return 'Thought: look\nAction: lookup_order\nAction Input: {"order_id": "1"}'

    add_old(project, "crewai", CREW, environment)
    assert outline_of(project, "old", in_prose) == ["lookup_order(1)", "Done.", "Orders."]


def error_with_langgraph(project, version):
    project.write("site/langgraph/__init__.py", "")
    project.write("site/langgraph-0.dist-info/METADATA", f"Name: langgraph\nVersion: {version}\n")
    manifest = {
        "adapter": {"type": "langgraph", "binding": "agent.py:graph"},
        "runtime": {"env": {"PYTHONPATH": str(project.root / "site")}},
    }
    project.agent("bot", "", manifest=manifest)
    return error_of(project.run(), "bot/hello")


def test_a_checkout_of_a_framework_that_has_no_version_is_tried(project):
    assert "needs the module 'langgraph.graph'" in error_with_langgraph(project, "0")


@pytest.mark.parametrize("version", ["0.1.19", "2.0.0rc1"])
def test_outside_the_range_the_error_names_the_releases_that_work(project, version):
    message = error_with_langgraph(project, version)
    assert message.startswith("The langgraph adapter works with langgraph>=0.2.60,<2")
    assert version in message and "agent raised" not in message


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("framework", "package", "version"),
    [
        ("mastra", "@mastra/core", "0.24.9"),
        ("mastra", "@mastra/core", "2.0.0-beta.1"),
        ("node", "@langchain/langgraph", "0.2.74"),
        ("node", "@langchain/langgraph", "10.0.0"),
    ],
)
def test_outside_a_node_framework_s_range_the_error_names_it(project, framework, package, version):
    require(framework)
    folder = f"agents/bot/node_modules/{package}"
    project.write(
        f"{folder}/package.json", {"name": package, "version": version, "main": "lib/a.js"}
    )
    project.write(f"{folder}/lib/a.js", "")
    project.write("agents/bot/a.mjs", "export const agent = { lg_is_pregel: true };")
    project.agent("bot", manifest={"adapter": {"type": framework, "binding": "a.mjs:agent"}})
    message = error_of(project.run(), "bot/hello")
    assert message.startswith(f"The {framework} adapter works with {package}>=")
    assert version in message and "agent raised" not in message
