"""Writes a cassette's JSON so that a git diff reads well: a line for each message and tool.

Indenting all the way down would make a tool's schema several times its size.
"""

import json
from typing import Any

_WIDTH = 100
_LEVELS = 6  # the file, its calls, a call, a side, its body, a list of messages or tools

_spell = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def lay_out(document: dict[str, Any]) -> str:
    return _block(document, 0) + "\n"


def _block(value: Any, level: int) -> str:
    margin = "  " * level
    if not _takes_lines(value, level):
        return _inline(value, margin)
    if isinstance(value, dict):
        entries = [f"{_spell(key)}: {_block(item, level + 1)}" for key, item in value.items()]
        return _spread("{", entries, "}", margin)
    return _spread("[", [_block(item, level + 1) for item in value], "]", margin)


def _takes_lines(value: Any, level: int) -> bool:
    if level >= _LEVELS or not isinstance(value, dict | list) or not value:
        return False
    if level < 4:
        return True
    if isinstance(value, list):
        return isinstance(value[0], dict)
    return level == 4 and "$lines" not in value and len(_spell(value)) > _WIDTH


def _inline(value: Any, margin: str) -> str:
    spelled = _spell(value)
    if '"$lines": [' not in spelled or not isinstance(value, dict | list):
        return spelled
    if isinstance(value, list):
        return "[" + ", ".join(_inline(item, margin) for item in value) + "]"
    if list(value) == ["$lines"] and isinstance(value["$lines"], list):
        return _spread('{"$lines": [', [_spell(line) for line in value["$lines"]], "]}", margin)
    return "{" + ", ".join(f"{_spell(k)}: {_inline(v, margin)}" for k, v in value.items()) + "}"


def _spread(opening: str, entries: list[str], closing: str, margin: str) -> str:
    lines = ",\n".join(f"{margin}  {entry}" for entry in entries)
    return f"{opening}\n{lines}\n{margin}{closing}"
