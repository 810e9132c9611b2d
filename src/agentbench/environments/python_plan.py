"""The install plan of a Python project, which uv carries out."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from agentbench.environments import local_requirements
from agentbench.environments.install_plan import InstallPlan
from agentbench.environments.locks import locked_commits, locked_versions
from agentbench.environments.project import Project, listed
from agentbench.environments.python_project import (
    has_static_metadata,
    is_listed_by_poetry,
    read_pyproject,
)
from agentbench.files import encode, read_bytes, read_toml
from agentbench.models import table

_POETRY = ("poetry.core.masonry.api", "poetry_dynamic_versioning.backend")
_RESOLVED = "agentbench-resolved.txt"
_SCRIPT = """\
#!/usr/bin/env python
import pkgutil, sys
sys.exit(pkgutil.resolve_name({!r})())
"""


def python_plan(project: Project, *, uv: str, venv: str, work: str) -> InstallPlan:
    """The paths are the sandbox's: of uv, of the environment to make, and of `work_files`."""
    uv_locked = project.lock is not None and project.lock.name == "uv.lock"
    to_resolve = () if uv_locked else project.members
    files = {path: read_bytes(path) for path in project.files}
    files |= {m / "pyproject.toml": data for m in to_resolve if (data := as_buildable(m))}
    described = [_package_files(member) for member in project.members]
    plan = InstallPlan(
        files,
        install=(),
        variables={
            "UV_PROJECT_ENVIRONMENT": venv,
            "UV_NO_PROGRESS": "1",
            "SETUPTOOLS_SCM_PRETEND_VERSION": "0",  # the copy has no .git
        },
        whole_folders=tuple(filter(_must_be_built, to_resolve)),
        site_files={name: encode(text) for site, _ in described for name, text in site.items()},
        scripts={name: encode(text) for _, scripts in described for name, text in scripts.items()},
    )
    is_poetry = table(read_pyproject(project.root), "tool", "poetry", "dependencies")
    if uv_locked or (project.kind == "pyproject" and not project.lock and not is_poetry):
        plan = replace(plan, install=((uv, "sync", "--frozen", *_sync_options(project)),))
        return plan if uv_locked else replace(plan, resolve=((uv, "lock"),), resolved="uv.lock")
    return _with_pip_commands(plan, project, uv, venv, work)


def _with_pip_commands(
    plan: InstallPlan, project: Project, uv: str, venv: str, work: str
) -> InstallPlan:
    python, wanted = f"{venv}/bin/python", project.manifest.relative_to(project.root).as_posix()
    create = (uv, "venv", "--quiet", "--allow-existing", venv)
    install = (uv, "pip", "install", "--quiet", "--python", python)
    if not project.members:
        return replace(plan, install=(create, (*install, "-r", wanted)))
    # Resolve with the local packages, then install without them.
    lock, pyprojects = project.lock, [read_pyproject(member) for member in project.members]
    compile_ = (
        *(uv, "pip", "compile", wanted, "--quiet", "--python", python, "-o", _RESOLVED),
        *("--emit-index-url", "--emit-find-links", "--no-annotate"),
        *("-c", f"{work}/versions.txt", "--overrides", f"{work}/commits.txt"),
    )
    return replace(
        plan,
        resolve=(create, compile_, (python, "-I", f"{work}/drop_local.py", _RESOLVED)),
        resolved=_RESOLVED,
        # It is removed since an index's address may hold a password.
        install=(create, (*install, "--no-deps", "-r", _RESOLVED), ("rm", _RESOLVED)),
        work_files={
            "versions.txt": encode(locked_versions(lock) if lock else ""),
            "commits.txt": encode(locked_commits(lock, pyprojects) if lock else ""),
            "drop_local.py": Path(local_requirements.__file__).read_bytes(),
        },
    )


def _must_be_built(member: Path) -> bool:
    """Only a package's build backend knows what its setup.py or `dynamic` stands for."""
    pyproject = read_pyproject(member)
    only_a_workspace = table(pyproject, "tool", "uv", "workspace") and "project" not in pyproject
    return not (has_static_metadata(member) or only_a_workspace)


def as_buildable(member: Path) -> bytes | None:
    """A pyproject.toml to use in place of one for which Poetry refuses to list dependencies."""
    pyproject = read_pyproject(member)
    poetry = table(pyproject, "tool", "poetry")
    # `poetry install` never calls the build backend, so a project may name a wrong one.
    backend = table(pyproject, "build-system").get("build-backend", _POETRY[0])
    unbuildable = is_listed_by_poetry(pyproject) and backend not in _POETRY
    if poetry.pop("package-mode", True) is not False and not unbuildable:
        return None
    own = table(pyproject, "project") or poetry
    own.setdefault("name", "agentbench-project")
    own.setdefault("version", "0")
    pyproject["build-system"] = {
        "requires": ["poetry-core"],
        "build-backend": "poetry.core.masonry.api",
    }
    return tomlkit.dumps(pyproject).encode()


def _sync_options(project: Project) -> list[str]:
    """For `uv sync`: the agent's package or else all, without dev groups or local packages."""
    local = [_own_table(member).get("name") for member in project.members]
    for package in listed(read_toml(project.lock).get("package")) if project.lock else ():
        if table(package, "source").keys() & {"editable", "directory"}:
            local.append(package.get("name"))
    name = _own_table(project.package).get("name")
    return [
        "--no-default-groups",
        "--all-packages" if project.package == project.root else f"--package={name}",
        *(f"--no-install-package={each}" for each in dict.fromkeys(filter(None, local))),
    ]


def _package_files(member: Path) -> tuple[dict[str, str], dict[str, str]]:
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
