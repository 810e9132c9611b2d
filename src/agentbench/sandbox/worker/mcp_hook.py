"""Starts mcp_relay.py in place of each MCP server that `[replay] mcp` names.

Any other server is led to the gateway's proxy, although MCP clients pass on few variables.
"""

import json
import os
import re
import subprocess
import sys

_RELAY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "mcp_relay.py")
_PASSED_ON = ("AGENTBENCH_HOSTS", "AGENTBENCH_SOURCES", "NODE_OPTIONS", "NO_PROXY", "no_proxy")


def install() -> None:
    """Safe to call again. The case's variables are read when a program is started."""
    start = subprocess.Popen.__init__
    if hasattr(start, "starts_mcp_relay"):
        return

    def start_relay(self, args, *more, **options):  # type: ignore[no-untyped-def]
        piped = options.get("stdin") not in (None, subprocess.DEVNULL) and options.get("stdout")
        if piped and "AGENTBENCH_PROXY" in os.environ:
            parts = [args] if isinstance(args, (str, bytes, os.PathLike)) else list(args)
            command = ["/bin/sh", "-c"] * bool(options.get("shell")) + list(map(os.fsdecode, parts))
            args = args if len(parts) == 1 and parts[0] is args else parts
            for number, word in enumerate(json.loads(os.environ.get("AGENTBENCH_MCP", "[]"))):
                if re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", " ".join(command)):
                    proxy = os.environ["AGENTBENCH_PROXY"]
                    args = [sys.executable, "-I", "-S", _RELAY, proxy, str(number), *command]
                    options.update(shell=False, executable=None)
                    # MCP clients pass on few variables, and this one finds the project's packages.
                    if options.get("env") and (sources := os.environ.get("AGENTBENCH_SOURCES")):
                        options["env"] = {"AGENTBENCH_SOURCES": sources, **options["env"]}
                    break
            else:
                if options.get("env"):
                    options["env"] = _with_proxy(options["env"])
        start(self, args, *more, **options)

    start_relay.starts_mcp_relay = True  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_relay  # type: ignore[method-assign]


def _with_proxy(given: "dict[str, str]") -> "dict[str, str]":
    """With the variables that name the proxy and its authority, unless it names a proxy itself."""
    if any(os.fsdecode(name).upper().endswith("_PROXY") for name in given):
        return given
    proxy, authority = os.environ["AGENTBENCH_PROXY"], os.environ.get("AGENTBENCH_CA_FILE", "")
    ours = {
        name: value
        for name, value in os.environ.items()
        if name in _PASSED_ON
        or value == proxy
        or (authority and os.path.dirname(value) == os.path.dirname(authority))
    }
    return {**ours, **given}
