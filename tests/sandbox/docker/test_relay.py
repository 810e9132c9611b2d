import hashlib
import json
import socketserver
import threading

import pytest

from agentbench.sandbox.docker.sidecar.tunnels import MAX_CONNECTIONS
from tests.support.containers import OBEDIENT, in_slot, reply
from tests.support.engine import NODE
from tests.support.provider import Provider
from tests.support.slots import command

pytestmark = pytest.mark.docker

DIAL = """
import hashlib
from concurrent.futures import ThreadPoolExecutor

def dial():
    return socket.create_connection(("127.0.0.1", int(os.environ["ORIGIN"].split(":")[2])))

def echoed(data):
    with dial() as connection:
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()
"""


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        while data := self.request.recv(1 << 16):
            self.request.sendall(data)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024


def test_the_relay_carries_any_bytes_at_once_and_in_order(project, agent_id):
    project.agent(agent_id, OBEDIENT)
    server = Server(("127.0.0.1", 0), Echo)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    many = MAX_CONNECTIONS + 50

    async def scenario(slot):
        async def value(code):
            return json.loads(await reply(slot, DIAL + code, env={"ORIGIN": slot.gateway}))

        large = "answer = hashlib.md5(echoed(bytes(range(256)) * 80_000)).hexdigest()"
        assert await value(large) == hashlib.md5(bytes(range(256)) * 80_000).hexdigest()

        crowd = f"ThreadPoolExecutor(40).map(echoed, [b'%d' % n for n in range({many})])"
        assert await value(f"answer = list(map(int, {crowd}))") == list(range(many))

        # A stream's first piece arrives while it is still open, and nobody reading holds up none.
        stalled = "idle = dial(); idle.sendall(bytes(8_000_000)); "
        early = "c = dial(); c.sendall(b'7'); answer = int(c.recv(1))"
        assert await value(stalled + early) == 7

        server.shutdown()
        server.server_close()
        assert await value("answer = len(dial().recv(1))") == 0

    in_slot(project, agent_id, scenario, gateway_port=server.server_address[1])


def test_an_image_with_no_python_records_and_replays(engine, project, agent_id):
    engine.add_npm_packages()
    project.agent(agent_id, manifest=command("node", "agent.mjs", build={"image": NODE}))
    project.write(
        f"agents/{agent_id}/agent.mjs",
        """
        import { spawnSync } from "node:child_process";
        import { createInterface } from "node:readline";

        if (!spawnSync("python3").error) throw new Error("this image has Python");
        for await (const line of createInterface({ input: process.stdin })) {
          const messages = [{ role: "user", content: JSON.parse(line).input }];
          const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
            method: "POST",
            headers: { "content-type": "application/json" },
            body: JSON.stringify({ model: "gpt-4o-mini", messages }),
          });
          const { content } = (await response.json()).choices[0].message;
          console.log(JSON.stringify({ content }));
        }
        """,
    )
    with Provider(lambda request: "Good morning.") as provider:
        recorded = project.accept("--runtime", "docker", env=provider.env)

    assert recorded.verdicts == {f"{agent_id}/hello": "new"}
    assert len(provider.requests) == 1
    assert "Good morning." in project.read(f"agents/{agent_id}/baselines/hello.json")
    assert project.run("--runtime", "docker").verdicts == {f"{agent_id}/hello": "passed"}
