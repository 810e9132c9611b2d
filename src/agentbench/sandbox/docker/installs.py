"""The steps of a generated Dockerfile that install a project's dependencies.

As in the process runtime, only outside packages are installed. The project's own are imported
from their source, so that an edit to one repeats no install.
"""

import shlex
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from agentbench.environments import Project, language_of
from agentbench.environments.node import install_command, package_without_scripts
from agentbench.environments.python import read_pyproject
from agentbench.environments.python_install import (
    as_buildable,
    is_poetry,
    locked_versions,
    must_be_built,
    package_files,
    sync_options,
)
from agentbench.files import encode
from agentbench.models import table
from agentbench.registry.agent import Agent
from agentbench.sandbox.docker.bases import node_base, python_base

NOBODY = "65534:65534"

# Paths below this are stored as placeholders, so it must not be one that agents name by chance.
_CHECKOUT = "/srv/agentbench"
_VENV = "/opt/venv"
_LOCAL = "/opt/local"  # describes the project's own packages
# Of root's, so `nobody` can change nothing in them.
_SEALED = ("/usr", "/opt", "/etc", "/var/lib")
# The official image has no bytecode, and `nobody` cannot write any.
_COMPILE_COMMON_MODULES = (
    'RUN python -c "import asyncio, ctypes, dataclasses, datetime, difflib, json, logging, '
    'shutil, tempfile, traceback, urllib.request, uuid"'
)
_UV_SETTINGS = (
    "UV_NO_CACHE=1 UV_NO_PROGRESS=1 UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never "
    "SETUPTOOLS_SCM_PRETEND_VERSION=0"
)


@dataclass(frozen=True)
class Install:
    base: str
    before: tuple[str, ...] = ()  # steps that need no file, and that agents share
    steps: tuple[str, ...] = ()
    built: list[Path] = field(default_factory=list)  # folders that the install needs whole
    rewritten: dict[Path, bytes] = field(default_factory=dict)  # for the install alone
    files: dict[str, bytes] = field(default_factory=dict)  # ours, by their name in the context
    sealed: tuple[str, ...] = _SEALED


def in_image(agent: Agent, path: Path) -> str:
    return str(PurePosixPath(_CHECKOUT, path.relative_to(agent.root).as_posix()))


def install_for(agent: Agent, project: Project | None) -> Install:
    if project:
        return (_node if project.kind == "npm" else _python)(agent, project)
    if language_of(agent) == "node":
        return Install(node_base(None))
    return Install(python_base(agent, None), (_COMPILE_COMMON_MODULES,))


def _node(agent: Agent, project: Project) -> Install:
    command = install_command(project)
    if command[0] == "pnpm":
        command = ("npx", "--yes", "pnpm@10", *command[1:])
    modules = {m: in_image(agent, m / "node_modules") for m in project.members}
    own = [modules[package] for package in dict.fromkeys((project.package, project.root))]
    programs = ":".join(f"{folder}/.bin" for folder in own)
    return Install(
        node_base(project),
        steps=(
            _run(_enter(agent, project), shlex.join(command), "rm -rf /root/.npm"),
            f"ENV PATH={shlex.quote(programs)}:$PATH NODE_PATH={shlex.quote(':'.join(own))}",
        ),
        rewritten={m / "package.json": package_without_scripts(m) for m in project.members},
        sealed=(*_SEALED, *modules.values()),
    )


def _python(agent: Agent, project: Project) -> Install:
    uv_locked = project.lock is not None and project.lock.name == "uv.lock"
    files: dict[str, bytes] = {}
    commands = [f"uv venv --quiet --no-project --python /usr/local/bin/python {_VENV}"]
    if uv_locked or (
        project.kind == "pyproject"
        and not (project.lock or is_poetry(read_pyproject(project.root)))
    ):
        options = sync_options(project, project.lock)
        commands.append(shlex.join(["uv", "sync", *(["--frozen"] if uv_locked else []), *options]))
    else:
        commands += _install_requirements(agent, project)
        if project.lock:
            files["local/pins.txt"] = encode(locked_versions(project.lock))
    files |= _local_packages(agent, project)
    resolved = () if uv_locked else project.members
    startup = shlex.quote(f'import site; site.addsitedir("{_LOCAL}")')
    return Install(
        python_base(agent, project),
        before=(
            _COMPILE_COMMON_MODULES,
            f"RUN pip install --no-cache-dir --disable-pip-version-check uv=={version('uv')}",
            f"ENV VIRTUAL_ENV={_VENV} UV_PROJECT_ENVIRONMENT={_VENV}"
            f" PATH={_VENV}/bin:{_LOCAL}/bin:$PATH",
        ),
        steps=(
            f"COPY local/ {_LOCAL}/",
            _run(
                _enter(agent, project),
                f"export {_UV_SETTINGS} UV_PYTHON={_VENV}/bin/python",
                *commands,
                f'echo {startup} > "$(echo {_VENV}/lib/*/site-packages)/local.pth"',
                f"chmod -R a+rx {_LOCAL}",
            ),
        ),
        built=[member for member in resolved if must_be_built(member)],
        rewritten={m / "pyproject.toml": data for m in resolved if (data := as_buildable(m))},
        files=files,
    )


def _install_requirements(agent: Agent, project: Project) -> list[str]:
    wanted = in_image(agent, project.manifest)
    if not project.members:
        return [shlex.join(["uv", "pip", "install", "--quiet", "-r", wanted])]
    # Resolve with the local packages, then install without them.
    options = ["--emit-index-url", "--emit-find-links", "--quiet", "-o", "resolved.tmp"]
    options += ["-c", f"{_LOCAL}/pins.txt"] if project.lock else []
    for pyproject in map(read_pyproject, project.members):
        if name := (table(pyproject, "project") or table(pyproject, "tool", "poetry")).get("name"):
            options.append(f"--no-emit-package={name}")
    return [
        shlex.join(["uv", "pip", "compile", wanted, *options]),
        "uv pip install --no-deps -r resolved.tmp",
        "rm resolved.tmp",
    ]


def _local_packages(agent: Agent, project: Project) -> dict[str, bytes]:
    files = {"sources.pth": "".join(f"{in_image(agent, path)}\n" for path in project.sources)}
    for member in project.members:
        metadata, scripts = package_files(member)
        files |= metadata | {f"bin/{name}": text for name, text in scripts.items()}
    return {f"local/{name}": encode(text) for name, text in files.items()}


def _enter(agent: Agent, project: Project) -> str:
    return f"cd {shlex.quote(in_image(agent, project.root))}"


def _run(*commands: str) -> str:
    return "RUN " + " \\\n && ".join(commands)
