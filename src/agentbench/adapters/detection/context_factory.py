"""Writes a first `context_factory`, for an agent that needs an object of its own class."""

import ast
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agentbench.adapters.detection.python_source import Function, required_names
from agentbench.adapters.detection.source import Context, Source
from agentbench.errors import InvalidFileError

FILE = "agentbench_context.py"
BINDING = f"{FILE}:make"

_TEMPLATE = '''\
"""Builds the agent's {name}, once for each case."""

{import_line}


{prefix}def make(context):
    """`context` is [adapter.context] in agent.toml, with the case's own `context` on top."""
{body}
'''


def context_factory(needed: Context, sources: Sequence[Source], folder: Path) -> str | None:
    """The file's text, or None if the class is in none of `sources`."""
    for source in sources:
        with suppress(InvalidFileError):
            for node in source.tree.body:
                if isinstance(node, ast.ClassDef) and node.name == needed.kind:
                    return _text(needed, node, _import_line(source.file, needed.kind, folder))
    return None


def _text(needed: Context, kind: ast.ClassDef, import_line: str) -> str:
    names = needed.arguments or _required_fields(kind)
    made = f"{kind.name}({_from_context(names) or '**context' * (not needed.preparing)})"
    is_async = isinstance(needed.preparing, ast.AsyncFunctionDef)
    lines = [f"return {made}"]
    if method := needed.preparing:
        call = f"made.{method.name}({_from_context(required_names(method))})"
        lines = [f"made = {made}", "await " * is_async + call, "return made"]
    body = "\n".join(f"    {line}" for line in lines)
    prefix = "async " * is_async
    return _TEMPLATE.format(name=kind.name, import_line=import_line, prefix=prefix, body=body)


def _from_context(names: Sequence[str]) -> str:
    return ", ".join(f'{name}=context["{name}"]' for name in names)


def _required_fields(kind: ast.ClassDef) -> list[str]:
    for node in kind.body:
        if isinstance(node, Function) and node.name == "__init__":
            return required_names(node)
    fields = [node for node in kind.body if isinstance(node, ast.AnnAssign) and not node.value]
    return [ast.unparse(field.target) for field in fields]


def _import_line(file: Path, name: str, folder: Path) -> str:
    """Under the name that the driver gives the module, so that it is not imported twice."""
    parts, base = [] if file.stem == "__init__" else [file.stem], file.parent
    while (base / "__init__.py").is_file() and base != folder and base.name:
        parts.insert(0, base.name)
        base = base.parent
    is_relative = os.path.isfile(folder / "__init__.py") and base == folder
    return f"from {'.' * is_relative}{'.'.join(parts)} import {name}"
