"""`[replay]`, `[[upstreams]]` and `[prices]`: what is recorded, and its cost."""

import re
from typing import Annotated

from pydantic import AfterValidator, StrictBool

from agentbench.compare.policy import JsonPath
from agentbench.models import Table
from agentbench.registry.fields import Text
from agentbench.registry.tables.values import Amount, Variable


def _url(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url):
        raise ValueError(f"must be an http:// or https:// URL, got {url!r}")
    return url


class Replay(Table):
    ignore_request: tuple[JsonPath, ...] = ()
    tools: tuple[Text, ...] = ()


class Price(Table):
    """USD per million tokens."""

    input: Amount
    output: Amount


class Upstream(Table):
    """Another HTTP service to record, which the agent finds through the variable `env`."""

    env: Variable
    url: Annotated[str, AfterValidator(_url)]
    key_env: Variable | None = None
    allow_writes: StrictBool = False
