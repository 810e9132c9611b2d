"""The names that people give to the function or route that answers a message."""

import re

# The likeliest first.
_NAMES = (
    *("respond", "run_agent", "chat", "reply", "answer", "ask", "handle", "agent", "run"),
    *("process_query", "process_message", "handle_message", "send_message", "invoke", "query"),
)


def name_rank(name: str) -> int | None:
    """0 for the likeliest, in snake_case or camelCase."""
    plain = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return _NAMES.index(plain) if plain in _NAMES else None
