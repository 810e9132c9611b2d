"""Snapshot tests for AI agents. What this module exports is public; all else is private."""

# Importing `typing` would slow every command's start. Type checkers know this name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from agentbench.api import check_trace, compare_traces, format_report
    from agentbench.compare.difference import Comparison
    from agentbench.compare.policy import Policy
    from agentbench.errors import AgentbenchError
    from agentbench.trace.load import load_trace
    from agentbench.trace.model import Trace

__all__ = [
    "AgentbenchError",
    "Comparison",
    "Policy",
    "Trace",
    "check_trace",
    "compare_traces",
    "format_report",
    "load_trace",
]

# Loaded on first use, so that `--help` and pytest's start do not wait for pydantic.
_MODULES = {
    "AgentbenchError": "errors",
    "Comparison": "compare.difference",
    "Policy": "compare.policy",
    "Trace": "trace.model",
    "check_trace": "api",
    "compare_traces": "api",
    "format_report": "api",
    "load_trace": "trace.load",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
