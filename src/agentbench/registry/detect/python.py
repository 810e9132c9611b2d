"""Finds graphs, crews, agents and plain functions in a Python file."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentbench.registry.detect.finding import Finding
from agentbench.registry.tables.adapter import AdapterType

_Function = ast.FunctionDef | ast.AsyncFunctionDef

# By the top package that a file imports: its framework, and how surely each call makes the agent.
_GRAPHS = dict.fromkeys(("compile", "create_agent", "create_react_agent", "create_deep_agent"), 60)
_MAKERS: dict[str, tuple[AdapterType, dict[str, int]]] = {
    "langgraph": ("langgraph", _GRAPHS | {"entrypoint": 60}),
    "langchain": ("langgraph", _GRAPHS),
    "deepagents": ("langgraph", _GRAPHS),
    "crewai": ("crewai", {"CrewBase": 70, "Crew": 60, "Flow": 50, "Agent": 30}),
    "agents": ("openai-agents", {"Agent": 50}),
}
_RUNS = ("invoke", "ainvoke", "stream", "astream", "kickoff", "run", "run_sync", "run_streamed")
_RESPONDERS = ("respond", "run_agent", "chat", "reply", "answer", "ask", "handle", "agent", "run")


def parse(text: str) -> ast.Module:
    """Raises SyntaxError."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(text)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from None


def imported(tree: ast.Module) -> set[str]:
    """The top packages of its absolute imports."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.append(node.module or "")
    return {name.partition(".")[0] for name in names}


def findings(tree: ast.Module, file: Path) -> list[Finding]:
    packages = imported(tree)
    if "acp" in packages and {"run_agent", "AgentSideConnection"} & set(map(_name, _calls(tree))):
        return [Finding("acp", file, likelihood=90)]
    found: dict[str, tuple[Finding, ast.stmt]] = {}
    for node in tree.body:
        for package in sorted(packages & set(_MAKERS)):
            framework, makers = _MAKERS[package]
            # What one of the file's own factories returns is as likely as a direct call.
            own = {f.name: f.likelihood + 5 for f, _ in found.values() if f.framework == framework}
            if made := _made(node, makers | own):
                found[made[0]] = Finding(framework, file, *made), node
        if isinstance(node, _Function) and node.name not in found and _responds(node):
            likelihood = 20 - _RESPONDERS.index(node.name)
            found[node.name] = Finding("python", file, node.name, likelihood), node
    # A sub-agent, or a factory that is already called, is a part of some other finding.
    makers_and_parts = [node for finding, node in found.values() if finding.framework != "python"]
    parts = {
        name.id
        for node in makers_and_parts
        for name in ast.walk(node)
        if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)
    }
    # Within a file, the last is the most likely to be made of the others.
    return [
        _with_example(replace(f, likelihood=f.likelihood - 15 * (f.name in parts)), tree)
        for f, _ in reversed(found.values())
    ]


def _made(node: ast.stmt, makers: dict[str, int]) -> tuple[str, int] | None:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(target, ast.Name) and (likelihood := _likelihood(node.value, makers)):
            return target.id, likelihood
    elif isinstance(node, _Function | ast.ClassDef):
        marks = [*node.decorator_list, *getattr(node, "bases", ())]
        if likelihood := max((makers.get(_name(mark), 0) for mark in marks), default=0):
            return node.name, likelihood
        if isinstance(node, _Function) and not _required(node):
            made = dict(filter(None, (_made(inner, makers) for inner in node.body)))
            results = [n.value for n in ast.walk(node) if isinstance(n, ast.Return | ast.Yield)]
            likelihoods = [
                made.get(value.id, 0) if isinstance(value, ast.Name) else _likelihood(value, makers)
                for value in results
            ]
            if any(likelihoods):
                return node.name, max(likelihoods) - 5
    return None


def _likelihood(value: ast.expr | None, makers: dict[str, int]) -> int:
    if not isinstance(value, ast.Call):
        return 0
    owner = value.func.value if isinstance(value.func, ast.Attribute) else None
    if _name(value) == "with_config":
        return _likelihood(owner, makers)
    if owner and _name(owner) in ("re", "regex"):
        return 0
    return makers.get(_name(value), 0)


def _responds(function: _Function) -> bool:
    return function.name in _RESPONDERS and _required(function) in (1, 2)


def _required(function: _Function) -> int:
    given = function.args
    return len(given.posonlyargs) + len(given.args) - len(given.defaults)


def _name(node: ast.AST) -> str:
    """The last word of `a.b`, `a.b(...)` or `a.b[...]`."""
    if isinstance(node, ast.Call):
        return _name(node.func)
    if isinstance(node, ast.Subscript):
        return _name(node.value)
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    return (inner for inner in ast.walk(node) if isinstance(inner, ast.Call))


def _with_example(finding: Finding, tree: ast.Module) -> Finding:
    """Quick starts end by running their agent once."""
    values: dict[str, ast.expr] = {}
    for node in tree.body:
        for call in _calls(node):
            if (arguments := _run_arguments(call, finding.name)) is None:
                continue
            if not isinstance(node, _Function | ast.ClassDef | ast.If):
                finding = replace(finding, runs_on_import=finding.runs_on_import or call.lineno)
            if finding.example is None and arguments:
                finding = replace(finding, example=_example(arguments[0], values))
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            values[node.targets[0].id] = node.value
    return finding


def _run_arguments(call: ast.Call, name: str) -> list[ast.expr] | None:
    arguments = [*call.args, *(k.value for k in call.keywords if k.arg in ("input", "inputs"))]
    if isinstance(call.func, ast.Name):
        return arguments if call.func.id == name else None
    if isinstance(call.func, ast.Attribute) and call.func.attr in _RUNS:
        if _name(call.func.value) == name:
            return arguments
        if arguments and _name(arguments[0]) == name:  # Runner.run(agent, "...")
            return arguments[1:]
    return None


def _example(node: ast.expr, values: dict[str, ast.expr]) -> Any:
    """The text of a list of messages, however it is written, or else a literal input."""
    if isinstance(node, ast.Name) and node.id in values:
        return _example(values[node.id], {k: v for k, v in values.items() if k != node.id})
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            if isinstance(key, ast.Constant) and key.value in ("messages", "content"):
                return _example(value, values)
    if isinstance(node, ast.List | ast.Tuple) and node.elts:
        return _example(node.elts[-1], values)
    if isinstance(node, ast.Call) and _name(node) == "HumanMessage":
        given = [*node.args, *(k.value for k in node.keywords if k.arg == "content")]
        return _example(given[0], values) if given else None
    try:
        literal = ast.literal_eval(node)
    except (ValueError, TypeError):
        return None
    is_table = isinstance(literal, dict) and all(
        isinstance(key, str) and isinstance(value, str | int) for key, value in literal.items()
    )
    return literal if literal and (is_table or isinstance(literal, str)) else None
