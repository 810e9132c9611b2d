"""Builds a Python project's environment with uv.

Only outside packages are installed. The project's own are imported from the repository, so an
edit to one needs no new environment, and no build backend writes beside the source.
"""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from agentbench.files import read_toml
from agentbench.registry.agent import Agent
from agentbench.runtimes.dependencies import Project
from agentbench.runtimes.dependencies.project import listed, table
from agentbench.runtimes.dependencies.python import has_static_metadata, read_pyproject
from agentbench.runtimes.dependencies.requirements import local_requirement
from agentbench.runtimes.process.cache import cached
from agentbench.runtimes.process.child import DRIVERS
from agentbench.runtimes.process.installer import Installer

_PYTHON = "venv/bin/python"
_STARTUP = DRIVERS / "startup.py"
_NOT_SOURCE = (
    ".*",
    "venv",
    "node_modules",
    "__pycache__",
    "baselines",
    "cassettes",
    "agentbench-report",
)
_SCRIPT = """\
#!/usr/bin/env python
import pkgutil, sys
sys.exit(pkgutil.resolve_name({!r})())
"""


async def python_environment(
    agent: Agent, project: Project, environ: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """Its interpreter, and the variables that go with it."""

    async def build(folder: Path) -> None:
        await _build(Installer(agent, project, folder, environ))

    key = ("python", project.digest(), sys.version, _STARTUP.read_text())
    folder = await cached(environ, key, build, needs=_PYTHON)
    sources = "\n".join(map(str, project.sources))
    return str(folder / _PYTHON), {
        "VIRTUAL_ENV": str(folder / "venv"),
        "AGENTBENCH_SOURCES": sources,
    }


async def _build(installer: Installer) -> None:
    from uv import find_uv_bin

    project, venv, uv = installer.project, installer.folder / "venv", find_uv_bin()
    installer.copy_files()
    # Our own interpreter is found first, and used unless the project asks for another.
    path = installer.env.get("PATH", os.defpath)
    installer.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), path])
    if not {"UV_MANAGED_PYTHON", "UV_NO_MANAGED_PYTHON"} & installer.env.keys():
        installer.env.setdefault("UV_PYTHON_PREFERENCE", "system")
    installer.env |= {"UV_PROJECT_ENVIRONMENT": str(venv), "UV_NO_PROGRESS": "1"}
    uv_locked = project.lock is not None and project.lock.name == "uv.lock"
    if not uv_locked:
        _copy_packages_that_must_be_built(installer)
    root = read_pyproject(project.root)
    if uv_locked or (project.kind == "pyproject" and not project.lock and not _is_poetry(root)):
        await _sync(installer, uv)
    else:
        await _install_requirements(installer, uv, venv)
    site = next(venv.glob("lib/*/site-packages"))
    shutil.copyfile(_STARTUP, site / "_agentbench_startup.py")
    (site / "_agentbench_startup.pth").write_text("import _agentbench_startup\n")
    for member in project.members:
        _describe_package(member, venv, site)


def _is_poetry(pyproject: Mapping[str, object]) -> bool:
    return bool(table(pyproject, "tool", "poetry", "dependencies"))


async def _sync(installer: Installer, uv: str) -> None:
    project = installer.project
    if not project.lock:
        await installer.run(uv, "lock")
    name = table(read_pyproject(project.package), "project").get("name")
    options = ["--all-packages"] if project.package == project.root else [f"--package={name}"]
    for package in listed(read_toml(installer.copy_of(project.root) / "uv.lock").get("package")):
        if table(package, "source").keys() & {"editable", "directory"}:
            options.append(f"--no-install-package={package.get('name')}")
    await installer.run(uv, "sync", "--frozen", "--no-default-groups", *options)


async def _install_requirements(installer: Installer, uv: str, venv: Path) -> None:
    project, wanted = installer.project, installer.copy_of(installer.project.manifest)
    await installer.run(uv, "venv", venv)
    target = ("--python", venv / "bin/python")
    if not project.members:
        await installer.run(uv, "pip", "install", *target, "-r", wanted)
        return
    # Resolve with the local packages, then install without them.
    pins, resolved = installer.folder / "pins.txt", wanted.with_name("agentbench-resolved.txt")
    pins.write_text(_pins(project.lock) if project.lock else "")
    options = ("--emit-index-url", "--emit-find-links", "--no-annotate", "-q", "-c", pins)
    await installer.run(uv, "pip", "compile", *target, *options, wanted, "-o", resolved)
    lines = resolved.read_text().splitlines()
    outside = [
        line
        for line in lines
        if not ((path := local_requirement(line)) and (resolved.parent / path).is_dir())
    ]
    resolved.write_text("\n".join(outside))
    await installer.run(uv, "pip", "install", *target, "--no-deps", "-r", resolved)
    resolved.unlink()  # an index's address may hold a password


def _pins(lock: Path) -> str:
    """Poetry's or PDM's locked versions as constraints. One locked twice gets a range."""
    versions: dict[str, list[str]] = {}
    for package in map(table, listed(read_toml(lock).get("package"))):
        if "name" in package and "version" in package:
            versions.setdefault(package["name"], []).append(str(package["version"]))
    lines = []
    for name, found in versions.items():
        found.sort(key=lambda version: [int(part) for part in re.findall(r"\d+", version)])
        lines.append(
            f"{name}=={found[0]}" if len(set(found)) == 1 else f"{name}>={found[0]},<={found[-1]}"
        )
    return "\n".join(lines)


def _copy_packages_that_must_be_built(installer: Installer) -> None:
    """Only a package's build backend knows what its setup.py or `dynamic` stands for."""
    installer.env.setdefault("SETUPTOOLS_SCM_PRETEND_VERSION", "0")  # the copy has no .git
    for member in installer.project.members:
        pyproject = read_pyproject(member)
        only_a_workspace = (
            table(pyproject, "tool", "uv", "workspace") and "project" not in pyproject
        )
        if not (has_static_metadata(member) or only_a_workspace):
            shutil.copytree(
                member,
                installer.copy_of(member),
                ignore=shutil.ignore_patterns(*_NOT_SOURCE),
                ignore_dangling_symlinks=True,
                dirs_exist_ok=True,
            )


def _describe_package(member: Path, venv: Path, site: Path) -> None:
    """What an install would have left: a version for importlib.metadata, and the scripts."""
    pyproject = read_pyproject(member)
    project = table(pyproject, "project") or table(pyproject, "tool", "poetry")
    name, version = project.get("name"), project.get("version", "0")
    if not isinstance(name, str):
        return
    info = site / f"{re.sub(r'[^A-Za-z0-9]+', '_', name)}-0.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    groups = {**table(project, "entry-points"), "console_scripts": table(project, "scripts")}
    with open(info / "entry_points.txt", "w", encoding="utf-8") as file:
        for group, entries in groups.items():
            print(
                f"[{group}]",
                *(f"{k} = {v}" for k, v in table(entries).items()),
                sep="\n",
                file=file,
            )
    for script, function in groups["console_scripts"].items():
        path = venv / "bin" / script
        if "/" not in script and not os.path.lexists(path):
            path.write_text(_SCRIPT.format(function))
            path.chmod(0o755)
