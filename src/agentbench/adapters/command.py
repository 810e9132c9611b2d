"""The `command` adapter: any program that speaks the line protocol."""

from agentbench.adapters.interface import Adapter

ADAPTER = Adapter(name="command", reports_calls=False)
