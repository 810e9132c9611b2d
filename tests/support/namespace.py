"""Runs a test where loopback is the only network, for SDKs that might look for their cloud."""

import ctypes
import fcntl
import functools
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

from tests.support.needs import unavailable

_CLONE_NEWNET = 0x40000000
_SET_INTERFACE_FLAGS = 0x8914
_UP = 1


def loopback_only(test):
    """The test runs on a thread with its own network, which its threads and processes share.

    So it must start its servers itself: a fixture's are outside.
    """

    def isolated(*arguments, **fixtures):
        unshare = getattr(ctypes.CDLL(None), "unshare", None)
        if unshare is None or unshare(_CLONE_NEWNET):
            unavailable("making a network namespace takes root on Linux")
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        return test(*arguments, **fixtures)

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(isolated, *arguments, **fixtures).result()

    return run
