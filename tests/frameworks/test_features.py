"""Typed contexts, approvals, stubs and nested replayed tools, in the real frameworks."""

import shutil

import pytest

from tests.frameworks.test_conversations import DESKS, add_desk, calls_in, flat, script
from tests.support.frameworks import EXAMPLES, SOURCES, Recorded, add_agent, run_offline
from tests.support.provider import call

pytestmark = [pytest.mark.frameworks, pytest.mark.timeout(900)]

ONCE = {"confirm": False}
CUSTOMER = """
    from dataclasses import dataclass

    @dataclass
    class Customer:
        name: str
"""
TYPED = {
    "pydantic-ai": """
    from pydantic_ai import Agent, DeferredToolRequests, RunContext
    from typing_extensions import TypedDict

    class Advice(TypedDict):
        text: str

    outputs = [Advice, DeferredToolRequests]
    agent = Agent("openai:gpt-4o-mini", deps_type=Customer, output_type=outputs)

    @agent.tool(requires_approval=True)
    def whose(context: RunContext[Customer]) -> str:
        return repr(context.deps)
    """,
    "openai-agents": """
    from agents import Agent, RunContextWrapper, function_tool

    @function_tool(needs_approval=True)
    def whose(context: RunContextWrapper[Customer]) -> str:
        return repr(context.context)

    agent = Agent[Customer]("desk", tools=[whose])
    """,
}
ASKING = """
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    @tool(context=True)
    def whose(tool_context) -> str:
        "Say whose it is."
        return tool_context.interrupt("ask", "May I?") + tool_context.invocation_state["name"]

    agent = Agent(model=OpenAIModel(model_id="gpt-4o-mini"), tools=[whose])
"""
NESTED = """
    from langchain.agents import create_agent
    from langchain_core.tools import tool

    @tool
    def inner() -> str:
        "Look it up."
        return "Ada"

    @tool
    def whose() -> str:
        "Say whose it is."
        return inner.invoke({})

    agent = create_agent("openai:gpt-4o-mini", [whose, inner])
"""


def ask_whose(request):
    if not request.results:
        return call("whose")
    return call("final_result", text="Hers.") if b"final_result" in request.data else "Hers."


@pytest.mark.parametrize("framework", TYPED)
def test_the_written_factory_builds_a_typed_context_and_an_approval_resumes(project, framework):
    folder = add_agent(project, "bot", framework, CUSTOMER + TYPED[framework])
    for name in ("agents/bot/agent.toml", "registry.toml"):
        (project.root / name).unlink()
    case = "[[cases]]\nid = 'own'\ninputs = ['Whose?', { resume = true }]\ncontext.name = 'Ada'"
    (folder / "cases.toml").write_text(case)
    assert "agentbench_context.py" in project.cli("agent", "add", "agents/bot").err
    project.edit("registry.toml", "adapting", "ready")
    steps = Recorded(project, run_offline(project, ask_whose)).steps("bot/own")
    paused, made = calls_in(steps)
    assert paused["arguments"] == {"pending": [{"name": "whose", "arguments": {}}]}
    assert (made["name"], made["result"]) == ("whose", "Customer(name='Ada')")
    assert steps[-1]["content"] in ("Hers.", '{"text": "Hers."}')


APPROVING = """
    import { ChatOpenAI } from "@langchain/openai";
    import { createAgent, humanInTheLoopMiddleware, tool } from "langchain";
    import { z } from "zod";

    export const agent = createAgent({
      model: new ChatOpenAI({ model: "gpt-4o-mini" }),
      tools: [tool(() => "Ada", { name: "whose", schema: z.object({}) })],
      middleware: [humanInTheLoopMiddleware({ interruptOn: { whose: true } })],
    });
"""


def test_a_langgraph_js_call_that_waits_for_approval_is_made_only_once_it_has_it(project):
    answers = {kind: {"resume": {"decisions": [{"type": kind}]}} for kind in ("approve", "reject")}
    cases = {kind: ["Whose?", answer] for kind, answer in answers.items()}
    add_agent(project, "bot", "node", APPROVING, cases=cases, runtime=ONCE)
    run = Recorded(project, run_offline(project, ask_whose))
    paused, made = calls_in(run.steps("bot/approve"))
    assert paused["arguments"]["pending"] == [{"name": "whose", "arguments": {}}]
    assert (made["name"], made["result"]) == ("whose", "Ada")
    assert [call["name"] for call in calls_in(run.steps("bot/reject"))] == ["interrupt"]


def test_a_strands_interrupt_is_answered_and_the_context_is_its_state(project):
    case = {"inputs": ["Whose?", {"resume": "yes, "}], "context": {"name": "Ada"}}
    add_agent(project, "bot", "strands", ASKING, cases={"own": case}, runtime=ONCE)
    paused, made = calls_in(Recorded(project, run_offline(project, ask_whose)).steps("bot/own"))
    assert (paused["arguments"]["value"], made["result"]) == ("May I?", "yes, Ada")


def test_a_replayed_tool_that_calls_another_is_one_call_and_is_green(project):
    add_agent(project, "bot", "langgraph", NESTED, replay={"tools": ["whose"]})
    recorded = Recorded(project, run_offline(project, ask_whose))
    assert recorded.outline("bot/hello") == [["whose()"], "Hers."]


@pytest.mark.parametrize("kind", [*DESKS, *(name for name in EXAMPLES if name != "acp")])
def test_a_stubbed_tool_never_runs_and_a_stub_with_no_tool_fails(project, kind):
    """The real tool would fail, since it has no database."""
    stubs = [
        {"tool": "issue_*", "arguments": {"order_id": "1"}, "result": "refunded"},
        {"tool": "issue_refund", "error": "timed out"},
    ]
    raises = kind in ("pydantic-ai", "google-adk")  # there a tool's exception ends the run
    cases = {
        "stubbed": {"inputs": ["Refund 1", "Refund 9"][: 2 - raises], "stubs": stubs[: 2 - raises]},
        "unknown": {"inputs": ["What did I ask?"], "stubs": [{"tool": "send_gift", "result": 1}]},
    }
    if kind in DESKS:
        add_desk(project, kind, cases, runtime=ONCE)
    else:
        (source,) = SOURCES.glob(f"{kind.replace('-', '_')}_agent.*")
        folder = add_agent(project, kind, kind, source.read_text(), cases=cases, runtime=ONCE)
        shutil.copy(SOURCES / ("mastra_shop.ts" if kind == "mastra" else "shop.py"), folder)
    run = Recorded(project, run_offline(project, script, "--jobs", 1))
    assert calls_in(run.steps(f"{kind}/stubbed"))[0]["result"] == "refunded"
    assert raises or "issue_refund(9)!" in flat(run.outline(f"{kind}/stubbed"))
    assert run.ran.verdicts[f"{kind}/unknown"] == "failed"
