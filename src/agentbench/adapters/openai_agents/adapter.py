"""Agents of the OpenAI Agents SDK."""

from agentbench.adapters.contract import Adapter
from agentbench.adapters.detection.python import find_made
from agentbench.adapters.detection.source import Finding, Source


def _detect(source: Source) -> list[Finding]:
    return find_made(source, "openai-agents", {"Agent": 50}) if "agents" in source.imports else []


ADAPTER = Adapter(
    name="openai-agents",
    language="python",
    driver="openai_agents/driver/session.py",
    replays_tools=True,
    environment={"OPENAI_AGENTS_DISABLE_TRACING": "1"},
    packages={"agents": "openai-agents"},
    detect=_detect,
)
