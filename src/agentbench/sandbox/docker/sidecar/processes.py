"""The processes of the PID namespace that the sidecar shares with the agent."""

import os
import time

_SIGKILL = 9
_TIMEOUT_SEC = 5
_DENIED_SEC = 0.1  # for a process that cannot be signalled, and may be about to end by itself
_AT_START = 2  # the engine's init, and the program that keeps the container up


def become_agents_user() -> None:
    """That user may see the agent's files and signal its processes with no capability."""
    with open("/proc/1/status", "rb") as file:
        status = {name: rest for name, *rest in map(bytes.split, file)}
    os.setgroups([int(group) for group in status[b"Groups:"]])
    os.setgid(int(status[b"Gid:"][0]))
    os.setuid(int(status[b"Uid:"][0]))


class Processes:
    def __init__(self, ours: int = 1) -> None:
        self._ours = _process_ids()
        if len(self._ours) > _AT_START + ours:
            raise SystemExit("The sidecar ends every new process, so it runs only in a container.")

    def kill_others(self) -> bool:
        """Kill every process started since then. False if any survives."""
        deadline = time.monotonic() + _TIMEOUT_SEC
        while others := _process_ids() - self._ours:
            if time.monotonic() > deadline:
                return False
            for pid in others:
                try:
                    os.kill(pid, _SIGKILL)
                except PermissionError:
                    deadline = min(deadline, time.monotonic() + _DENIED_SEC)
                except OSError:
                    pass
            time.sleep(0.001)
        return True


def _process_ids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}
