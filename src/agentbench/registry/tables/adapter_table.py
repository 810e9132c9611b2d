"""`[adapter]`: what the agent is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from agentbench.registry.fields import JsonTable, RelativePath, Text
from agentbench.registry.tables.value_types import SharedWithAbb, Variable


@dataclass(frozen=True, kw_only=True, eq=False)
class Traits:
    """What the packages below adapters/ need to know about an adapter."""

    name: str
    # What its driver runs on. None if there is no driver, and `command` starts the agent.
    language: Literal["python", "node"] | None = None
    # Whether a reply with no tool calls means that none were made.
    reports_calls: bool = True
    # Whether `[replay] tools` and tool stubs work.
    replays_tools: bool = False
    # How to write a name in `[replay] tools`, where the tool's own name is not enough.
    tool_name_hint: str = ""


class Adapter(SharedWithAbb):
    """The keys that every adapter accepts, as in AgentBehaviorBench's manifests."""

    abb_only = (
        *("mode", "transport", "auth_method", "evidence_reader"),
        *("handshake_timeout", "cleanup_timeout", "max_output_bytes"),
    )
    # Set on the subclass that adapters/ builds from its table.
    traits: ClassVar[Mapping[str, Traits]] = {}

    type: Text | None = None
    binding: RelativePath | None = None
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    config: RelativePath | None = None
    graph_id: Text | None = None
    input_key: Text | None = None
    output_key: Text | None = None
    context: JsonTable = Field(default_factory=dict)
    context_factory: RelativePath | None = None
    cwd: RelativePath | None = None
    permission_policy: Literal["deny", "allow_once"] = "deny"
    env_keys: tuple[Variable, ...] = ()
