"""agent.toml. The key names are AgentBehaviorBench's (ABB), whose manifests load unchanged."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from agentbench.compare.policy import CompareTable, JsonPath
from agentbench.models import Table
from agentbench.registry.fields import Identifier, JsonTable, RelativePath, Text

AdapterType = Literal["python", "command", "langgraph", "crewai", "openai-agents", "mastra", "acp"]
RuntimeType = Literal["auto", "process", "docker"]


def is_withheld(name: str) -> bool:
    """Variables that carry the workflow's own authority, and never reach an agent."""
    return name.upper().startswith(("INPUT_", "ACTIONS_")) or name.upper() == "GITHUB_TOKEN"


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, without its value")
    if is_withheld(name):
        raise ValueError(f"names {name}, which is never passed to an agent. Use another name.")
    return name


def _url(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url):
        raise ValueError(f"must be an http:// or https:// URL, got {url!r}")
    return url


Variable = Annotated[str, AfterValidator(_variable)]
Amount = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, strict=True)]


class _SharedWithAbb(Table):
    """Accepts and drops the keys that only ABB uses."""

    abb_only: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_abb_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if key not in cls.abb_only}
        return data


class Adapter(_SharedWithAbb):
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


class Runtime(_SharedWithAbb):
    abb_only = ("execution", "cpus", "worker_env_keys")

    type: Annotated[
        RuntimeType, BeforeValidator(lambda name: "process" if name == "in_process" else name)
    ] = "auto"
    timeout_sec: Seconds = 120
    python: RelativePath | None = None
    env: dict[Variable, str] = Field(default_factory=dict)
    env_keys: tuple[Variable, ...] = ()
    secret_env_keys: tuple[Variable, ...] = ()
    optional_secret_env_keys: tuple[Variable, ...] = ()
    network: StrictBool = False
    confirm: StrictBool = True


class Build(Table):
    """`context` is relative to the agent's folder, and `dockerfile` to the context."""

    context: RelativePath | None = None
    dockerfile: RelativePath | None = None
    image: Text | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.image and self.dockerfile:
            raise ValueError("has both image and dockerfile. Keep one.")
        return self


class Replay(Table):
    ignore_request: tuple[JsonPath, ...] = ()
    tools: tuple[Text, ...] = ()


class Budget(Table):
    """Limits on one case."""

    max_tool_calls: Count | None = None
    max_model_calls: Count | None = None
    max_tokens: Count | None = None
    max_cost_usd: Amount | None = None
    max_latency_ms: Amount | None = None


class Price(Table):
    """USD per million tokens."""

    input: Amount
    output: Amount


class Judge(Table):
    model: Text = "gpt-4o-mini"


class Upstream(Table):
    """Another HTTP service to record, which the agent finds through the variable `env`."""

    env: Variable
    url: Annotated[str, AfterValidator(_url)]
    key_env: Variable | None = None
    allow_writes: StrictBool = False


class Launch(_SharedWithAbb):
    abb_only = ("argv", "input_mode", "output_format")

    workdir: Text | None = None


class Manifest(_SharedWithAbb):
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
