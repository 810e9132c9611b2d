"""Turns a framework's result into a Trace, for those who run their agents themselves.

The messages are read by the code that the adapters use. No framework is imported until needed.
"""

from collections.abc import Sequence
from typing import Any

from agentbench.adapters.crewai.driver import messages as crewai_messages
from agentbench.adapters.langgraph.driver import messages as langgraph_messages
from agentbench.adapters.openai_agents.driver.session import result_items
from agentbench.errors import AgentbenchError
from agentbench.trace.formats.readers import parse_messages
from agentbench.trace.model import AssistantStep, Trace, UserStep

__all__ = ["from_crewai", "from_langgraph", "from_openai_agents"]


def from_langgraph(state: Any, *, name: str = "langgraph") -> Trace:
    """The conversation in what `graph.invoke` returned, or in a list of LangChain messages."""
    messages = langgraph_messages.state_messages(state)
    if not messages:
        raise _unexpected("from_langgraph", 'a state with "messages", or a list of them', state)
    dumped = [langgraph_messages.dump(message) for message in messages]
    return _trace(name, parse_messages("langchain", dumped, "the graph's state"))


def from_openai_agents(result: Any, *, name: str = "openai-agents") -> Trace:
    """The input and new items of `Runner.run`, or of a `Runner.run_streamed` that has ended."""
    if not hasattr(result, "new_items") or not getattr(result, "is_complete", True):
        raise _unexpected("from_openai_agents", "the result of a run that has ended", result)
    given = result.input
    earlier = [{"role": "user", "content": given}] if isinstance(given, str) else given
    items = result_items(result, earlier)
    return _trace(name, parse_messages("openai-responses", items, "the run's result"))


def from_crewai(result: Any, *, user: str | None = None, name: str = "crewai") -> Trace:
    """What `kickoff` of a crew or an agent returned. `user` is the input, which it lacks."""
    if not (hasattr(result, "tasks_output") or hasattr(result, "messages")):
        raise _unexpected("from_crewai", "the result of a crew's or an agent's kickoff", result)
    steps = parse_messages("openai-chat", crewai_messages.result_messages(result), "the result")
    return _trace(name, steps if user is None else [UserStep(content=user), *steps])


def _trace(name: str, steps: Sequence[UserStep | AssistantStep]) -> Trace:
    return Trace(name=name, steps=tuple(steps))


def _unexpected(function: str, wanted: str, got: Any) -> AgentbenchError:
    return AgentbenchError(f"{function} takes {wanted}, got a {type(got).__name__}.")
