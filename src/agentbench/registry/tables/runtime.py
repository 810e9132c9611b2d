"""`[runtime]`, `[build]` and `[launch]`: where the agent runs."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from agentbench.models import Table
from agentbench.registry.fields import RelativePath, Text
from agentbench.registry.tables.replay import ProviderName
from agentbench.registry.tables.value_types import Seconds, SharedWithAbb, Variable

RuntimeType = Literal["auto", "process", "docker"]


class Runtime(SharedWithAbb):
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
    providers: tuple[ProviderName, ...] | None = None
    network: StrictBool = False
    confirm: StrictBool = True
    clock: Literal["shifted", "real"] = "shifted"
    seed: StrictBool = True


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


class Launch(SharedWithAbb):
    abb_only = ("argv", "input_mode", "output_format")

    workdir: Text | None = None
