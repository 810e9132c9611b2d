"""Installs a Node.js project's packages in the cache, where worker/resolve.cjs finds them."""

import json
import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from agentbench.environments import Project
from agentbench.environments.node import node_plan
from agentbench.registry.agent import Agent
from agentbench.sandbox.hook_variables import node_require
from agentbench.sandbox.process.cache import cached
from agentbench.sandbox.process.installer import Installer, in_copy
from agentbench.sandbox.process.supervisor_client import WORKER_FOLDER


async def node_environment(
    agent: Agent, project: Project, environ: Mapping[str, str]
) -> dict[str, str]:
    """The variables that lead Node.js to the packages."""

    async def build(folder: Path) -> None:
        await _build(Installer(agent, project, folder, environ))

    path = environ.get("PATH") or os.defpath
    # Native add-ons fit one version of Node.js, and links to siblings one checkout.
    node = os.path.realpath(shutil.which("node", path=path) or "node")
    version = f"{node} {os.path.getsize(node) if os.path.exists(node) else 0}"
    checkout = str(project.top) if len(project.members) > 1 else ""
    folder = await cached(environ, ("node", project.digest(), version, checkout), build, "project")
    modules = _module_folders(project, folder)
    return {
        "PATH": os.pathsep.join([*(str(each / ".bin") for each in modules), path]),
        # For bundlers, which resolve by themselves.
        "NODE_PATH": os.pathsep.join(map(str, modules)),
        "NODE_OPTIONS": node_require(str(WORKER_FOLDER / "resolve.cjs")),
        "AGENTBENCH_NODE_PROJECT": json.dumps([str(project.top), str(folder / "project")]),
        "NPM_CONFIG_PREFIX": str(folder),
    }


async def _build(installer: Installer) -> None:
    project = installer.project
    await installer.carry_out(node_plan(project))
    _link_members_to_repository(installer)
    _offer_programs_to_npx(project, installer.folder)


def _module_folders(project: Project, folder: Path) -> list[Path]:
    packages = dict.fromkeys((project.package, project.root))
    return [in_copy(project, folder, package) / "node_modules" for package in packages]


def _offer_programs_to_npx(project: Project, folder: Path) -> None:
    """It ignores PATH, and would download one that is not in NPM_CONFIG_PREFIX's bin/."""
    (folder / "bin").mkdir()
    for modules in reversed(_module_folders(project, folder)):
        for program in modules.glob(".bin/*"):
            script = folder / "bin" / program.name
            script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
            script.chmod(0o755)


def _link_members_to_repository(installer: Installer) -> None:
    """Siblings are then imported at their current source."""
    originals = {installer.copy_of(member): member for member in installer.project.members}
    for modules in (copy / "node_modules" for copy in originals):
        for link in [*modules.glob("*"), *modules.glob("@*/*")]:
            if link.is_symlink() and (member := originals.get(link.resolve())):
                link.unlink()
                link.symlink_to(member)
