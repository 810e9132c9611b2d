from agentbench.protocols.framing import BrokenStreamError
from agentbench.protocols.sse import DONE, read_events, write_events

__all__ = ["DONE", "BrokenStreamError", "read_events", "write_events"]
