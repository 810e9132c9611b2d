"""Imports a project's package whose folder has another name, as `package_dir` allows."""

from __future__ import annotations

import os
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location


class RenamedPackages:
    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        folder = self._folders.get(name)
        if folder and os.path.isfile(file := os.path.join(folder, "__init__.py")):
            return spec_from_file_location(name, file)
        if folder or any(inner.startswith(f"{name}.") for inner in self._folders):
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [folder] if folder else []
            return spec
        return None
