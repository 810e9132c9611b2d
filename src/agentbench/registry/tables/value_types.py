"""Kinds of value that the tables of agent.toml share."""

import re
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, Field, model_validator

from agentbench.models import Table


def is_withheld(name: str) -> bool:
    """Variables that carry the workflow's own authority, and never reach an agent."""
    name = name.upper()
    return name.startswith(("INPUT_", "ACTIONS_")) or name == "GITHUB_TOKEN"


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("must be the name of an environment variable, without its value")
    if is_withheld(name):
        raise ValueError(f"names {name}, which is never passed to an agent. Use another name.")
    return name


Variable = Annotated[str, AfterValidator(_variable)]
Amount = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
Seconds = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, strict=True)]


class SharedWithAbb(Table):
    """Accepts and drops the keys that only ABB uses."""

    abb_only: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_abb_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if key not in cls.abb_only}
        return data
