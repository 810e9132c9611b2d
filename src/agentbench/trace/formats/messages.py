from agentbench.trace.formats.readers import parse_messages

__all__ = ["parse_messages"]
