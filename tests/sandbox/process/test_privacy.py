import os
import subprocess
import sys

from tests.support.needs import unavailable

SCRIPT = """
import subprocess, os
from agentbench.sandbox.process.privacy import private_environment

def seen_from_outside():
    return "sk-real" in subprocess.getoutput(f"grep -ao sk-real /proc/{os.getpid()}/environ")

before = seen_from_outside()
with private_environment():
    print(before, seen_from_outside(), subprocess.getoutput("echo $OPENAI_API_KEY"))
"""


def test_the_runner_s_keys_leave_proc_but_stay_usable():
    if sys.platform != "linux":
        unavailable("only Linux has /proc")
    env = os.environ | {"OPENAI_API_KEY": "sk-real"}
    assert (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=env) == b"True False sk-real\n"
    )
