"""Finds a web app's chat route, with the keys of its request and its response."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from agentbench.adapters.detection.names import name_rank
from agentbench.adapters.detection.python_source import Function, last_name
from agentbench.adapters.detection.source import Finding, Source

# Below a framework's own object, whose adapter sees more, and above a plain function.
_LIKELIHOOD = 42
_APPS = {"FastAPI": "fastapi", "Flask": "flask"}
_INPUT_KEYS = ("message", "input", "query", "prompt", "question", "text", "content", "user_input")
_SESSION_KEY = re.compile(r"(session|thread|conversation|chat|user)(_?id)?", re.IGNORECASE)
_REPLY_KEYS = ("answer", "reply", "response", "output", "content", "text", "message", "result")
_NODE_ROUTE = re.compile(r"""\.post\(\s*["'`](/[^"'`]*)["'`]""")
_NODE_BODY = re.compile(r"\{([\w\s,]+)\}\s*=\s*(?:await\s+)?[\w.]*(?:body|json\(\))|\.body\.(\w+)")
_NODE_JSON = re.compile(r"\.json\(\s*\{([^}]*)")

_Route = tuple[str, Sequence[str], Sequence[str]]  # the path, and the keys in and out


def detect(source: Source) -> Iterator[Finding]:
    if source.language == "node":
        if "process.env.PORT" in source.text and (routes := list(_node_routes(source.text))):
            yield Finding("http", source.file, "", _LIKELIHOOD, _keys(routes))
        return
    for target, value in _assignments(source.tree):
        server = _APPS.get(last_name(value)) if isinstance(value, ast.Call) else None
        if server in source.imports:
            name = ast.unparse(target)
            keys, start = _keys(list(_python_routes(source.tree))), partial(_command, server, name)
            likelihood = _LIKELIHOOD if keys else 10
            yield Finding("http", source.file, name, likelihood, keys, start=start)


def _assignments(tree: ast.Module) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each top-level name with its value, as in `app = ...` and `app, client = ..., ...`."""
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                yield from zip(target.elts, node.value.elts, strict=False)
            else:
                yield target, node.value


def _command(server: str | None, name: str, relative: str) -> dict[str, Any]:
    parts = PurePosixPath(relative).with_suffix("").parts
    if server == "flask":
        argv = ["flask", "--app", f"{relative}:{name}", "run"]
    else:
        top = max((n + 1 for n, part in enumerate(parts) if not part.isidentifier()), default=0)
        top += parts[top : top + 1] == ("src",)
        top = min(top, len(parts) - 1)
        folder = ["--app-dir", "/".join(parts[:top])] if top else []
        argv = ["uvicorn", f"{'.'.join(parts[top:])}:{name}", *folder]
    return {"command": ["python", "-m", *argv, "--port", "{port}"]}


def _keys(routes: list[_Route]) -> dict[str, Any]:
    if not routes:
        return {}
    path, given, returned = min(routes, key=_unlikeliness)
    keys: dict[str, Any] = {"path": re.sub(r"\{[^}]*\}|<[^>]*>|(?<=/):\w+", "{case}", path)}
    text_key = next((key for key in _INPUT_KEYS if key in given), None)
    body = {key: "{case}" for key in given if _SESSION_KEY.fullmatch(key)}
    if "messages" in given:
        body = {"messages": "{messages}", **body} if body else {}
    elif key := text_key or next((key for key in given if key not in body), None):
        body = {key: "{input}", **body}
    else:
        body = {}
    if body:
        keys["body"] = body
    if reply := next((key for key in _REPLY_KEYS if key in returned), None):
        keys["reply"] = f"$.{reply}"
    return keys


def _unlikeliness(route: _Route) -> tuple[bool, int]:
    ranks = [rank for word in route[0].split("/") if (rank := name_rank(word)) is not None]
    return {*route[1]}.isdisjoint((*_INPUT_KEYS, "messages")), min(ranks, default=99)


def _python_routes(tree: ast.Module) -> Iterator[_Route]:
    fields = {node.name: _fields(node) for node in tree.body if isinstance(node, ast.ClassDef)}
    for function in (node for node in tree.body if isinstance(node, Function)):
        for call in (mark for mark in function.decorator_list if isinstance(mark, ast.Call)):
            is_post = last_name(call) == "post" or "'POST'" in ast.unparse(call)
            if not (is_post and call.args and isinstance(call.args[0], ast.Constant)):
                continue
            taken = [last_name(a.annotation) for a in function.args.args if a.annotation]
            given = [key for kind in taken for key in fields.get(kind, ())]
            results = [n.value for n in ast.walk(function) if isinstance(n, ast.Return) and n.value]
            returned = [key for result in results for key in _written_keys(result)]
            yield str(call.args[0].value), given or _read_keys(function), returned


def _fields(kind: ast.ClassDef) -> list[str]:
    return [ast.unparse(node.target) for node in kind.body if isinstance(node, ast.AnnAssign)]


def _read_keys(function: Function) -> list[str]:
    """As in `data["message"]` and `data.get("message")`."""
    found = re.findall(r"(?:\[|\.get\()'(\w+)'", ast.unparse(function))
    return [
        key for key in found if key in (*_INPUT_KEYS, "messages") or _SESSION_KEY.fullmatch(key)
    ]


def _written_keys(result: ast.expr) -> list[str]:
    """Of a table, or of a call such as `jsonify(answer=...)` or `Reply(answer=...)`."""
    if isinstance(result, ast.Dict):
        return [str(key.value) for key in result.keys if isinstance(key, ast.Constant)]
    if not isinstance(result, ast.Call) or "Stream" in last_name(result):
        return []
    given = [*result.args, *(keyword.value for keyword in result.keywords)]
    inner = [key for value in given if isinstance(value, ast.Dict) for key in _written_keys(value)]
    is_wrapper = last_name(result) in ("Response", "JSONResponse", "PlainTextResponse")
    return inner or ([] if is_wrapper else [keyword.arg or "" for keyword in result.keywords])


def _node_routes(text: str) -> Iterator[_Route]:
    pieces = _NODE_ROUTE.split(text)
    for path, handler in zip(pieces[1::2], pieces[2::2], strict=True):
        given = " ".join(" ".join(found) for found in _NODE_BODY.findall(handler))
        returned = re.findall(r"(?:^|,)\s*(\w+)", ",".join(_NODE_JSON.findall(handler)))
        yield path, re.findall(r"\w+", given), returned
