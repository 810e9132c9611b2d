"""Opens a page in the user's browser, and never waits for it."""

import os
import subprocess
import sys
from pathlib import Path


def open_if_interactive(page: Path) -> None:
    """Open `page` for a person at a terminal, but not in CI or a pipe."""
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    if not in_ci and sys.stdout.isatty() and sys.stderr.isatty():
        open_page(page)


def open_page(page: Path) -> bool:
    """Returns false where no browser could be started, as over SSH."""
    desktop = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    if sys.platform == "linux" and not desktop:
        return False
    # webbrowser waits for some browsers to exit, so it gets a process of its own. Without TERM
    # it passes over text-mode browsers, and -I keeps the user's modules off its path.
    environ = {name: value for name, value in os.environ.items() if name != "TERM"}
    try:
        subprocess.Popen(
            [sys.executable, "-I", "-m", "webbrowser", "-t", page.resolve().as_uri()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=environ,
            start_new_session=True,
        )
    except OSError:
        return False
    return True
