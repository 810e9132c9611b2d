"""Requests to a server that the agent runs on its own loopback."""

import asyncio

import pytest

from agentbench.runner.execution.pool import Pool
from tests.support.slots import NO_GATEWAY, load

SERVER = """
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(flush=True)
while True:
    with server.accept()[0] as connection:
        connection.sendall(connection.recv(100).upper() * 100_000)
"""


def exchange_in(project, name, runtime):
    async def main():
        agent = load(project, name)
        async with Pool(NO_GATEWAY, project.env) as pool:
            await pool.prepare(agent, runtime)
            async with pool.slot(agent) as slot:
                sandbox = (await slot.open()).sandbox
                port = await sandbox.free_port()
                assert port != await sandbox.free_port()
                with pytest.raises(ConnectionRefusedError):
                    await sandbox.exchange(port, b"ping")
                argv = (sandbox.python, "-c", SERVER, str(port))
                await (await sandbox.spawn(argv, sandbox.env, sandbox.folder)).stdout.readline()
                return await sandbox.exchange(port, b"ping")

    project.agent(name, "")
    return asyncio.run(main())


def test_a_process_s_server_is_reached(project):
    assert exchange_in(project, "bot", "process") == b"PING" * 100_000


@pytest.mark.docker
def test_a_container_s_server_is_reached(project, agent_id):
    assert exchange_in(project, agent_id, "docker") == b"PING" * 100_000
