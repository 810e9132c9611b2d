"""What a slot is given for one run of a case, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass

from agentbench.sandbox import contract


@dataclass(frozen=True)
class Job(contract.Job):
    stubbed_tools: tuple[str, ...] = ()  # names, globs or "module:function"
    # How long the gateway has held this run so far. That counts for no timeout and no latency.
    paused_sec: Callable[[], float] = lambda: 0.0


@dataclass(frozen=True)
class Outcome(contract.Outcome):
    # Those of `Job.stubbed_tools` that match no tool. If there are any, no input was answered.
    unapplied_stubs: tuple[str, ...] = ()
