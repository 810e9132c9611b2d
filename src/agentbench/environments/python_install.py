"""How both runtimes install a Python project.

Only outside packages are installed. The project's own are imported from their source, so an edit
to one needs no new environment, and no build backend writes beside it.
"""

import re
from pathlib import Path
from typing import Any

import tomlkit

from agentbench.environments.project import Project, listed
from agentbench.environments.python import has_static_metadata, read_pyproject
from agentbench.files import read_toml
from agentbench.models import table

_SCRIPT = """\
#!/usr/bin/env python
import pkgutil, sys
sys.exit(pkgutil.resolve_name({!r})())
"""


def is_poetry(pyproject: object) -> bool:
    return bool(table(pyproject, "tool", "poetry", "dependencies"))


def must_be_built(member: Path) -> bool:
    """Only a package's build backend knows what its setup.py or `dynamic` stands for."""
    pyproject = read_pyproject(member)
    only_a_workspace = table(pyproject, "tool", "uv", "workspace") and "project" not in pyproject
    return not (has_static_metadata(member) or only_a_workspace)


def as_buildable(member: Path) -> bytes | None:
    """A pyproject.toml to use in place of one for which Poetry refuses to list dependencies."""
    pyproject = read_pyproject(member)
    poetry = table(pyproject, "tool", "poetry")
    if poetry.pop("package-mode", True) is not False:
        return None
    own = table(pyproject, "project") or poetry
    own.setdefault("name", "agentbench-project")
    own.setdefault("version", "0")
    pyproject["build-system"] = {
        "requires": ["poetry-core"],
        "build-backend": "poetry.core.masonry.api",
    }
    return tomlkit.dumps(pyproject).encode()


def sync_options(project: Project, lock: Path | None) -> list[str]:
    """For `uv sync`: the agent's package or else all, without dev groups or local packages."""
    local = [_own_table(member).get("name") for member in project.members]
    for package in listed(read_toml(lock).get("package")) if lock else ():
        if table(package, "source").keys() & {"editable", "directory"}:
            local.append(package.get("name"))
    name = _own_table(project.package).get("name")
    return [
        "--no-default-groups",
        "--all-packages" if project.package == project.root else f"--package={name}",
        *(f"--no-install-package={each}" for each in dict.fromkeys(filter(None, local))),
    ]


def locked_versions(lock: Path) -> str:
    """Poetry's or PDM's lock file as constraints. A package locked twice gets a range."""
    versions: dict[str, set[str]] = {}
    for package in map(table, listed(read_toml(lock).get("package"))):
        if "name" in package and "version" in package:
            versions.setdefault(str(package["name"]), set()).add(str(package["version"]))
    lines = []
    for name, found in versions.items():
        low, *higher = sorted(found, key=lambda text: [int(n) for n in re.findall(r"\d+", text)])
        lines.append(f"{name}>={low},<={higher[-1]}" if higher else f"{name}=={low}")
    return "\n".join(lines)


def package_files(member: Path) -> tuple[dict[str, str], dict[str, str]]:
    """What installing it would have left, by name: metadata in site-packages, and scripts."""
    own = _own_table(member)
    if not isinstance(name := own.get("name"), str):
        return {}, {}
    scripts = {key: value for key, value in table(own, "scripts").items() if "/" not in key}
    entry_points = "".join(
        f"[{group}]\n" + "".join(f"{key} = {value}\n" for key, value in table(entries).items())
        for group, entries in {**table(own, "entry-points"), "console_scripts": scripts}.items()
    )
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {own.get('version', '0')}\n"
    info = f"{re.sub(r'[^A-Za-z0-9]+', '_', name)}-0.dist-info"
    return (
        {f"{info}/METADATA": metadata, f"{info}/entry_points.txt": entry_points},
        {script: _SCRIPT.format(function) for script, function in scripts.items()},
    )


def _own_table(folder: Path) -> dict[str, Any]:
    pyproject = read_pyproject(folder)
    return table(pyproject, "project") or table(pyproject, "tool", "poetry")
