from agentbench.protocols.openai_chat import _wants_usage as wants_usage

__all__ = ["wants_usage"]
