from agentbench.report.markup import size

__all__ = ["size"]
