"""llama.cpp's server with SmolLM2, as `.ci/llama.sh` installs it: a provider that we did not write.

The model is tiny. It shows that a protocol or a statistic works, not that an answer is good, and
it calls a tool only when `tool_choice` requires one.
"""

import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.support.forwarder import Forwarder
from tests.support.needs import unavailable

KEY = "llama-server-key-2b8e6d10"
MODEL = "smollm2"

_NO_NETWORK = ["unshare", "--map-root-user", "--net"]
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def is_installed():
    return all(os.environ.get(name) for name in ("AGENTBENCH_TEST_LLAMA", "AGENTBENCH_TEST_DATA"))


class LlamaServer:
    """It has no network. It listens on a Unix socket, to which a loopback port leads."""

    def __init__(self, *arguments, slots=2):
        """`arguments` are more of llama-server's own."""
        self._arguments = ["--parallel", str(slots), "--ctx-size", str(2048 * slots), *arguments]

    @property
    def env(self):
        """The runner's variables that name this provider."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def __enter__(self):
        installed = Path(os.environ["AGENTBENCH_TEST_LLAMA"])
        template = Path(os.environ["AGENTBENCH_TEST_DATA"], "tools/tools.jinja")
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="llama")))
            address, log = folder / "llama.sock", folder / "log"
            command = [
                *(*_NO_NETWORK, installed / "server/bin/llama-server", "--offline", "--no-ui"),
                *("--model", installed / "smollm2.gguf", "--chat-template-file", template),
                *("--host", address, "--alias", MODEL, "--api-key", KEY),
                *("--threads", "1", "--cache-ram", "0", *self._arguments),
            ]
            output = stack.enter_context(log.open("wb"))
            server = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
            stack.callback(server.kill)
            while server.poll() is None and not address.exists():
                time.sleep(0.05)
            listener = socket.create_server(("127.0.0.1", 0))
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            stack.enter_context(Forwarder(listener, address))
            while server.poll() is None and not self._is_ready():
                time.sleep(0.05)
            assert server.poll() is None, log.read_text(errors="replace")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _is_ready(self):
        with suppress(OSError), _DIRECT.open(f"{self.url}/health"):
            return True
        return False


@pytest.fixture(scope="module")
def llama():
    """Starts a server, given more of its arguments, which lasts until the module's tests end."""
    if not is_installed():
        unavailable('llama.cpp is not installed: eval "$(.ci/llama.sh)"')
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(LlamaServer(*arguments, **options))
