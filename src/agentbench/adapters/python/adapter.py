"""A plain Python function."""

from collections.abc import Iterator

from agentbench.adapters.contract import Adapter
from agentbench.adapters.detection.python import Function, required_count, with_example
from agentbench.adapters.detection.source import Finding, Source

# The likeliest first.
_NAMES = ("respond", "run_agent", "chat", "reply", "answer", "ask", "handle", "agent", "run")


def _detect(source: Source) -> Iterator[Finding]:
    for node in source.tree.body:
        if isinstance(node, Function) and node.name in _NAMES and required_count(node) in (1, 2):
            finding = Finding("python", source.file, node.name, 20 - _NAMES.index(node.name))
            yield with_example(finding, source.tree)


ADAPTER = Adapter(
    name="python",
    language="python",
    driver="python/driver/session.py",
    reports_calls=False,
    replays_tools=True,
    tool_name_hint='"module:function"',
    detect=_detect,
)
