"""Turns an exception into a sentence for the report, and a traceback for the log."""

from __future__ import annotations

import contextlib
import os

from .loading import DriverError

_DRIVERS = os.path.join(os.path.dirname(__file__), "")


def describe_failure(error: BaseException, root: str, loaded: bool) -> str:
    """`loaded` is whether the agent got as far as its first input."""
    if isinstance(error, DriverError):
        if error.__cause__:
            _log(error.__cause__)
        return str(error)
    _log(error)
    where = _place(error, root)
    if isinstance(error, ModuleNotFoundError) and error.name:
        return (
            f"The agent imports {error.name!r}{where}, which its environment lacks. Add the "
            "package to the agent's requirements.txt or pyproject.toml, and to its lock file."
        )
    if isinstance(error, ImportError) and "no known parent package" in str(error):
        return (
            f"The agent has a relative import{where}, but its folder is not a package. Add an "
            '__init__.py there, or give adapter.binding as a module, such as "app.agent:respond".'
        )
    if isinstance(error, KeyError) and _is_from_environ(error):
        return (
            f"The agent reads the variable {error}{where}, which it was not given. Name it in "
            "agent.toml under [runtime], in secret_env_keys or env_keys, and set it."
        )
    if isinstance(error, SystemExit):
        return f"The agent called exit({error.code!r}){where} before it had answered."
    what = f"{type(error).__name__}{where}"
    if detail := _detail(error):
        what += f": {detail}"
    return f"The agent raised {what}" if loaded else f"Loading the agent raised {what}"


def _is_from_environ(error: KeyError) -> bool:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and trace.tb_frame.f_locals.get("self") is os.environ


def _detail(error: BaseException) -> str:
    try:
        return error.msg if isinstance(error, SyntaxError) else str(error).strip()
    except Exception:
        return ""


def _place(error: BaseException, root: str) -> str:
    """The innermost line of the user's own code."""
    places = []
    trace = error.__traceback__
    while trace:
        places.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        trace = trace.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    for path, line in reversed(places):
        theirs = "site-packages" not in path and not path.startswith(_DRIVERS)
        if theirs and path.startswith(os.path.join(root, "")):
            return f" at {os.path.relpath(path, root)}:{line}"
    return ""


def _log(error: BaseException) -> None:
    import traceback

    report = traceback.TracebackException.from_exception(error)
    ours = (_DRIVERS, "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as log:
        log.write("".join(report.format()).encode("utf-8", "backslashreplace"))
