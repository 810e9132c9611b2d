"""Builds a Python project's environment with uv."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from agentbench.environments import Project
from agentbench.environments.python import read_pyproject
from agentbench.environments.python_install import (
    as_buildable,
    is_poetry,
    locked_versions,
    must_be_built,
    package_files,
    sync_options,
)
from agentbench.environments.requirements import local_requirement
from agentbench.registry.agent import Agent
from agentbench.sandbox.process.cache import cached
from agentbench.sandbox.process.installer import Installer
from agentbench.sandbox.process.supervisor_client import WORKER_FOLDER

_PYTHON = "venv/bin/python"
_STARTUP = WORKER_FOLDER / "startup.py"
_NOT_SOURCE = (".*", "venv", "node_modules", "__pycache__", "baselines", "cassettes")


async def python_environment(
    agent: Agent, project: Project, environ: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """Its interpreter, and the variables that go with it."""

    async def build(folder: Path) -> None:
        await _build(Installer(agent, project, folder, environ))

    key = ("python", project.digest(), sys.version, _STARTUP.read_text())
    folder = await cached(environ, key, build, needs=_PYTHON)
    return str(folder / _PYTHON), {
        "AGENTBENCH_SOURCES": "\n".join(map(str, project.sources)),
        **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(folder / "venv")),
        "UV_NO_SYNC": "1",  # so that `uv run` in a command uses this environment as it is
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
    if uv_locked or (project.kind == "pyproject" and not project.lock and not is_poetry(root)):
        await _sync(installer, uv)
    else:
        await _install_requirements(installer, uv, venv)
    site = next(venv.glob("lib/*/site-packages"))
    shutil.copyfile(_STARTUP, site / "_agentbench_startup.py")
    (site / "_agentbench_startup.pth").write_text("import _agentbench_startup\n")
    for member in project.members:
        _describe_package(member, venv, site)


async def _sync(installer: Installer, uv: str) -> None:
    if not installer.project.lock:
        await installer.run(uv, "lock")
    lock = installer.copy_of(installer.project.root) / "uv.lock"
    await installer.run(uv, "sync", "--frozen", *sync_options(installer.project, lock))


async def _install_requirements(installer: Installer, uv: str, venv: Path) -> None:
    project, wanted = installer.project, installer.copy_of(installer.project.manifest)
    await installer.run(uv, "venv", venv)
    target = ("--python", venv / "bin/python")
    if not project.members:
        await installer.run(uv, "pip", "install", "-q", *target, "-r", wanted)
        return
    # Resolve with the local packages, then install without them.
    pins, resolved = installer.folder / "pins.txt", wanted.with_name("agentbench-resolved.txt")
    pins.write_text(locked_versions(project.lock) if project.lock else "")
    options = ("--emit-index-url", "--emit-find-links", "--no-annotate", "-q", "-c", pins)
    await installer.run(uv, "pip", "compile", *target, *options, wanted, "-o", resolved)
    lines = resolved.read_text().splitlines()
    outside = [
        line
        for line in lines
        if not ((path := local_requirement(line)) and (resolved.parent / path).is_dir())
    ]
    resolved.write_text("\n".join(outside))
    await installer.run(uv, "pip", "install", "-q", *target, "--no-deps", "-r", resolved)
    resolved.unlink()  # an index's address may hold a password


def _copy_packages_that_must_be_built(installer: Installer) -> None:
    installer.env.setdefault("SETUPTOOLS_SCM_PRETEND_VERSION", "0")  # the copy has no .git
    for member in filter(must_be_built, installer.project.members):
        shutil.copytree(
            member,
            installer.copy_of(member),
            ignore=shutil.ignore_patterns(*_NOT_SOURCE),
            ignore_dangling_symlinks=True,
            dirs_exist_ok=True,
        )
        if pyproject := as_buildable(member):
            (installer.copy_of(member) / "pyproject.toml").write_bytes(pyproject)


def _describe_package(member: Path, venv: Path, site: Path) -> None:
    metadata, scripts = package_files(member)
    for name, text in metadata.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text, encoding="utf-8")
    for name, text in scripts.items():
        if not os.path.lexists(path := venv / "bin" / name):
            path.write_text(text, encoding="utf-8")
            path.chmod(0o755)
