from agentbench.trace.formats.message_parts import result_value

__all__ = ["result_value"]
