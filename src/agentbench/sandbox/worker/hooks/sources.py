"""Imports the repository's modules from their source, never from `__pycache__`.

Python trusts bytecode whose source has the same size and the same second of change, so a quick
edit of `50` to `60` could go untested. Compiled code is reused here only for identical bytes.
"""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader
from types import CodeType

_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


class Sources:
    def __init__(self, root: str) -> None:
        self.newly_compiled: list[str] = []
        self._root = os.path.join(root, "")
        self._compiled: dict[str, tuple[bytes, CodeType]] = {}

    def install(self) -> None:
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            path = os.fspath(loader.path)
            installed = "site-packages" in path or path.startswith(_STANDARD_LIBRARY)
            if path.startswith(self._root) and not installed:
                return self._compile(path)
            return usual(loader, fullname)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]

    def remember(self, paths: list[str]) -> None:
        import contextlib  # here, since every Python of the agent's imports this module

        for path in paths:
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                self._compile(path)
        self.newly_compiled.clear()

    def _compile(self, path: str) -> CodeType:
        with open(path, "rb", buffering=0) as file:
            source = file.read()
        known = self._compiled.get(path)
        if known is None or known[0] != source:
            known = self._compiled[path] = source, compile(source, path, "exec", dont_inherit=True)
            self.newly_compiled.append(path)
        return known[1]
