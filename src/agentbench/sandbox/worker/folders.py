"""Removes a folder that an agent has used."""

from __future__ import annotations

import os


def remove_folder(path: str) -> None:
    """Also where the agent made part of it read-only, as some package caches do."""
    try:
        os.rmdir(path)
    except OSError:
        import contextlib
        import shutil

        shutil.rmtree(path, ignore_errors=True)
        if os.path.isdir(path) and not os.path.islink(path):
            with contextlib.suppress(OSError, RecursionError):
                os.chmod(path, 0o700)
                for parent, names, _ in os.walk(path):
                    for folder in (os.path.join(parent, name) for name in names):
                        if not os.path.islink(folder):
                            os.chmod(folder, 0o700)
            shutil.rmtree(path, ignore_errors=True)
