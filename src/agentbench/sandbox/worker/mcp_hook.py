"""Starts mcp_relay.py in place of each MCP server that `[replay] mcp` names."""

import json
import os
import re
import subprocess
import sys

_RELAY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "mcp_relay.py")


def install() -> None:
    """Safe to call again. The case's variables are read when a program is started."""
    start = subprocess.Popen.__init__
    if hasattr(start, "starts_mcp_relay"):
        return

    def start_relay(self, args, *more, **options):  # type: ignore[no-untyped-def]
        piped = options.get("stdin") not in (None, subprocess.DEVNULL) and options.get("stdout")
        if piped and "AGENTBENCH_MCP" in os.environ:
            parts = [args] if isinstance(args, (str, bytes, os.PathLike)) else list(args)
            command = ["/bin/sh", "-c"] * bool(options.get("shell")) + list(map(os.fsdecode, parts))
            args = args if len(parts) == 1 and parts[0] is args else parts
            for number, word in enumerate(json.loads(os.environ["AGENTBENCH_MCP"])):
                if re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", " ".join(command)):
                    proxy = os.environ["AGENTBENCH_PROXY"]
                    args = [sys.executable, "-I", "-S", _RELAY, proxy, str(number), *command]
                    options.update(shell=False, executable=None)
                    # MCP clients pass on few variables, and this one finds the project's packages.
                    if options.get("env") and (sources := os.environ.get("AGENTBENCH_SOURCES")):
                        options["env"] = {"AGENTBENCH_SOURCES": sources, **options["env"]}
                    break
        start(self, args, *more, **options)

    start_relay.starts_mcp_relay = True  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_relay  # type: ignore[method-assign]
