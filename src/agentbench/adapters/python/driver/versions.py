"""Checks the installed framework against the releases that its driver supports."""

from __future__ import annotations

import re
from typing import Any

from .failures import DriverError


def check_version(driver: dict[str, Any]) -> str | None:
    """Refuses an older release. A newer one may work, so its warning is returned for a failure."""
    if not driver["versions"]:
        return None
    from importlib import metadata

    package, oldest, below = driver["versions"]
    try:
        installed = metadata.version(package)
    except metadata.PackageNotFoundError:
        return None  # its import will say so
    if not any(_numbers(installed)):
        return None  # a checkout of the framework, whose version only its build would give
    message = (
        f"The {driver['name']} adapter works with {package}>={oldest},<{below}, but the agent's "
        f"environment has {installed}. Pin a release in that range."
    )
    if _numbers(installed) < _numbers(oldest):
        raise DriverError(message)
    return message if _numbers(installed) >= _numbers(below) else None


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
