"""agent.toml. The key names are AgentBehaviorBench's (ABB), whose manifests load unchanged."""

from pydantic import Field

from agentbench.compare.policy import CompareTable
from agentbench.models import Table
from agentbench.registry.fields import Identifier, Text
from agentbench.registry.tables.adapter import Adapter
from agentbench.registry.tables.replay import Price, Replay, Upstream
from agentbench.registry.tables.runtime import Build, Launch, Runtime
from agentbench.registry.tables.values import Amount, Count, SharedWithAbb


class Budget(Table):
    """Limits on one case."""

    max_tool_calls: Count | None = None
    max_model_calls: Count | None = None
    max_tokens: Count | None = None
    max_cost_usd: Amount | None = None
    max_latency_ms: Amount | None = None


class Judge(Table):
    model: Text = "gpt-4o-mini"


class Manifest(SharedWithAbb):
    abb_only = (
        *("schema_version", "display_name", "framework", "source", "model", "otel"),
        *("observe", "evaluation", "llm_interception"),
    )

    agent_id: Identifier
    adapter: Adapter
    runtime: Runtime = Field(default_factory=Runtime)
    build: Build = Field(default_factory=Build)
    launch: Launch = Field(default_factory=Launch)
    compare: CompareTable | None = None
    replay: Replay = Field(default_factory=Replay)
    budget: Budget = Field(default_factory=Budget)
    prices: dict[str, Price] = Field(default_factory=dict)
    judge: Judge | None = None
    upstreams: tuple[Upstream, ...] = ()
