"""What an adapter declares, and what the turn loop asks of its client."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from agentbench.adapters.detection.source import Finding, Source
from agentbench.models import Table
from agentbench.registry.agent import Agent
from agentbench.registry.tables.adapter_table import Traits
from agentbench.trace.model import AssistantStep

if TYPE_CHECKING:
    from agentbench.adapters.channel import Channel

Reply = str | tuple[AssistantStep, ...]


class Program(NamedTuple):
    argv: tuple[str, ...]
    env: Mapping[str, str]  # beyond the case's own


class Client:
    """Talks to one case's running program. Its methods raise AgentbenchError."""

    def __init__(self, channel: "Channel") -> None:
        self.channel = channel

    async def program(self) -> Program:
        """What to start, for an adapter with no driver."""
        return Program(self.channel.agent.manifest.adapter.command or (), {})

    async def open(self) -> None:
        """Called once the program has started, before the first input."""

    async def ask(self, value: Any) -> Reply:
        raise NotImplementedError

    async def close(self) -> None:
        """Called after the last reply."""

    def timeout_advice(self) -> str:
        return "Check that it does not hang, or raise [runtime] timeout_sec."


class Versions(NamedTuple):
    """The releases of a framework that its driver works with."""

    package: str
    oldest: str
    below: str


def _line_client(channel: "Channel") -> Client:
    from agentbench.adapters.line_protocol import CommandClient, DriverClient

    return DriverClient(channel) if channel.agent.traits.language else CommandClient(channel)


@dataclass(frozen=True, kw_only=True, eq=False)
class Adapter(Traits):
    # The file that answers a case in the agent's environment, from the adapters folder.
    driver: str | None = None
    versions: Versions | None = None
    # Its keys in [adapter], beyond those that every adapter accepts.
    keys: type[Table] | None = None
    # It needs one of these. By default `binding` if there is a driver, and else `command`.
    required_keys: tuple[str, ...] = ()
    problems: Callable[[Agent], Iterable[str]] = lambda agent: ()
    # Set for every agent, since any of them may use this framework. {home} is the case's HOME.
    environment: Mapping[str, str] = field(default_factory=dict)
    # The framework's imports, each with the package that provides it.
    packages: Mapping[str, str] = field(default_factory=dict)
    # Top packages that a warm worker may import ahead, for any agent that has used them. Their
    # import must neither talk to anything nor decide which model is called.
    preloadable: tuple[str, ...] = ()
    # The provider of a model that the source does not name.
    default_provider: str | None = None
    detect: Callable[[Source], Iterable[Finding]] = lambda source: ()
    # Files that `detect` reads besides source code.
    config_files: tuple[str, ...] = ()
    client: Callable[["Channel"], Client] = _line_client
