"""Runs an agent's cases in real containers, through the Pool and without the runner."""

import asyncio
from contextlib import suppress

from docker.errors import APIError

from agentbench.runner.execution.pool import Pool
from agentbench.sandbox.docker.build import REPOSITORY
from agentbench.sandbox.docker.containers import AGENT_LABEL
from tests.support.slots import NO_GATEWAY, job, load

# Runs each input as Python, and answers with the value of `answer`.
OBEDIENT = """
import json, os, signal, socket, subprocess, sys, time

def respond(message):
    names = dict(globals(), answer="done")
    exec(message, names)
    return json.dumps(names["answer"])

if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps({"content": respond(json.loads(line)["input"])}), flush=True)
"""
HANG = "signal.signal(signal.SIGTERM, signal.SIG_IGN); subprocess.run(['sleep', '600'])"


def containers_of(engine, name):
    found = engine.client.api.containers(all=True, filters={"label": f"{AGENT_LABEL}={name}"})
    return sorted(container["Id"] for container in found)


def hanging(engine, agent_id):
    """How many of the agent's cases have reached their `sleep`."""
    count = 0
    for container in containers_of(engine, agent_id):
        with suppress(APIError):  # it is not running yet, or has gone
            count += "sleep 600" in str(engine.client.api.top(container))
    return count


def images_of(engine, name):
    tags = [tag for image in engine.client.api.images(REPOSITORY) for tag in image["RepoTags"]]
    return sorted(tag for tag in tags if tag.startswith(f"{REPOSITORY}:{name}-"))


def in_slot(project, name, scenario, *, gateway_port=NO_GATEWAY, environ=None):
    """The value of `await scenario(slot)`."""

    async def main():
        agent = load(project, name)
        async with Pool(gateway_port, project.env | (environ or {})) as pool:
            await pool.prepare(agent, "docker")
            async with pool.slot(agent) as slot:
                return await scenario(slot)

    return asyncio.run(main())


async def reply(slot, *inputs, **options):
    """The last reply of a case that must succeed."""
    outcome = await slot.run(job(*inputs, **options))
    assert outcome.error is None, f"{outcome.error}\n{outcome.log}"
    return outcome.replies[-1]


def answer(project, name, *inputs, **options):
    return in_slot(project, name, lambda slot: reply(slot, *inputs), **options)
