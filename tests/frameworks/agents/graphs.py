"""Graphs of many shapes. Each case's context names the one to build."""

import asyncio
import operator
import threading
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain.messages import AIMessage, ToolMessage
from langchain.tools import ToolRuntime, tool
from langchain_core.tools import BaseTool, ToolException
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

model = ChatOpenAI(model="gpt-4o-mini")


@tool
def add(a: int, b: int) -> int:
    """Add."""
    return a + b


def agent(config):
    return globals()[config["configurable"]["graph"]]()


def line(state, *nodes, **options):
    graph = StateGraph(state, **options).add_sequence(nodes)
    return graph.add_edge(START, nodes[0].__name__)


def by_hand():
    """Plain lists, and a node that runs the tools itself."""

    class State(TypedDict):
        messages: Annotated[list, operator.add]
        lock: object

    def think(state):
        return {"messages": [model.bind_tools([add]).invoke(state["messages"])]}

    def act(state):
        calls = state["messages"][-1].tool_calls
        results = [ToolMessage(add.invoke(c["args"]), tool_call_id=c["id"]) for c in calls]
        return {"messages": results, "lock": threading.Lock()}

    def answer(state):
        return {"messages": [("assistant", f"{len(state['messages'])} messages")]}

    return line(State, think, act, answer)


def branches():
    """The branch that sorts first ends last, and neither keeps its calls in the state."""
    helper, second_done = create_agent(model, [add]), asyncio.Event()

    async def first(state):
        await second_done.wait()
        await helper.ainvoke({"messages": "add 1 1"})

    async def second(state):
        await add.ainvoke({"a": 2, "b": 2})
        second_done.set()

    def last(state):
        return {"messages": [AIMessage("both")]}

    graph = StateGraph(MessagesState).add_node(first).add_node(second).add_node(last)
    graph.add_edge(START, "first").add_edge(START, "second")
    return graph.add_edge(["first", "second"], "last").compile()


def handoff():
    @tool
    def transfer(runtime: ToolRuntime):
        """Hand over."""
        done = ToolMessage("handed over", tool_call_id=runtime.tool_call_id)
        update = {"messages": [*runtime.state["messages"], done]}
        return Command(goto="adder", graph=Command.PARENT, update=update)

    graph = StateGraph(MessagesState).add_node("triage", create_agent(model, [transfer]))
    return graph.add_node("adder", create_agent(model, [add])).add_edge(START, "triage").compile()


def approval():
    @tool("add")
    def careful_add(a: int, b: int) -> str:
        """Add."""
        return f"{a + b} ({interrupt('Sure?')})"

    inner = create_agent(model, [careful_add])
    graph = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner")
    return graph.compile(checkpointer=InMemorySaver())


def breakpoint_():
    return create_agent(model, [add], interrupt_before=["tools"])


def with_context():
    @dataclass
    class Context:
        graph: str
        user: str = "nobody"

    def greet(state, runtime):
        return {"messages": [AIMessage(f"{model.invoke('hi').content} {runtime.context.user}")]}

    return line(MessagesState, greet, context_schema=Context).compile()


@asynccontextmanager
async def managed():
    task = asyncio.current_task()
    yield create_agent(model, [add])
    assert asyncio.current_task() is task


def functional():
    @entrypoint()
    def shout(text):
        return {"said": model.invoke(text).content.upper()}

    return shout


def class_tool():
    class Charge(BaseTool):
        name: str = "charge"
        description: str = "Charge."
        handle_tool_error: bool = True

        def _run(self, a: int, b: int):
            with open("charges.log", "a") as log:
                print(a, b, file=log)
            raise ToolException("declined")

    return create_agent(model, [Charge()])


def stateful_tool():
    @tool
    async def charge(a: int, b: int, runtime: ToolRuntime):
        """Charge."""
        text = f"{a + b} after {len(runtime.state['messages'])} messages"
        return Command(update={"messages": [ToolMessage(text, tool_call_id=runtime.tool_call_id)]})

    return create_agent(model, [charge])


def two_keys():
    class State(TypedDict):
        topic: str
        tone: str

    def write(state):
        return {"tone": model.invoke(state["topic"]).content}

    return line(State, write)


def answer_apart():
    class State(MessagesState):
        label: str

    def classify(state):
        return {"label": model.invoke(state["messages"]).content}

    return line(State, classify)


def raising():
    @tool("add")
    def broken(a: int, b: int):
        """Add."""
        raise KeyError("overflow")

    return create_agent(model, [broken])


def misspelt():
    return create_agent(model, [tool("refunds")(add.func)])


def not_a_graph():
    return "graph"
