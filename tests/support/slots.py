"""Runs an agent's cases through a real Pool, without the runner."""

import asyncio
import os
import time

from agentbench.registry.load import load_registry
from agentbench.runtimes.contract import Job
from agentbench.runtimes.pool import Pool

NO_GATEWAY = 0


def job(*inputs, env=None, timeout=120, context=None, on_turn=lambda: None):
    return Job(inputs or ("Hello",), context or {}, env or {}, timeout, on_turn)


def load(project, name="bot"):
    return load_registry(project.root / "registry.toml").agent(name)


def command(*argv, **tables):
    """The manifest of a `command` agent."""
    return {"adapter": {"type": "command", "command": list(argv)}, **tables}


async def in_one_slot(agent, jobs, environ):
    async with Pool(NO_GATEWAY, environ) as pool:
        await pool.prepare(agent, "process")
        async with pool.slot(agent) as slot:
            return [await slot.run(one) for one in jobs]


def outcomes(project, *jobs, name="bot", environ=None):
    """Of the jobs, run in order in one slot."""
    cache = {"AGENTBENCH_CACHE_DIR": str(project.root.parent / "cache")}
    environ = project.env | cache | (environ or {})
    return asyncio.run(in_one_slot(load(project, name), jobs or [job()], environ))


def outcome(project, *inputs, **options):
    return outcomes(project, job(*inputs, **options))[0]


def answer(project, *inputs, **options):
    """The last reply of a case that must succeed."""
    result = outcome(project, *inputs, **options)
    assert result.error is None, result.log
    return result.replies[-1]


def is_running(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return not os.path.isdir("/proc/self")


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
