"""`[adapter]`: what the agent is."""

from typing import Annotated, Literal

from pydantic import Field

from agentbench.registry.fields import JsonTable, RelativePath, Text
from agentbench.registry.tables.values import SharedWithAbb, Variable

AdapterType = Literal["python", "command", "langgraph", "crewai", "openai-agents", "mastra", "acp"]


class Adapter(SharedWithAbb):
    abb_only = (
        *("mode", "transport", "auth_method", "evidence_reader"),
        *("handshake_timeout", "cleanup_timeout", "max_output_bytes"),
    )

    type: AdapterType | None = None
    binding: RelativePath | None = None
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    config: RelativePath | None = None
    graph_id: Text | None = None
    input_key: Text | None = None
    output_key: Text | None = None
    context: JsonTable = Field(default_factory=dict)
    cwd: RelativePath | None = None
    permission_policy: Literal["deny", "allow_once"] = "deny"
    env_keys: tuple[Variable, ...] = ()
