"""Node.js projects: package.json with its lock file and workspace."""

import os
import re
from pathlib import Path
from typing import Any

from agentbench.environments.project import (
    Project,
    local_path,
    matching_folders,
    present,
    strings,
)
from agentbench.files import dump_json, read_json, read_text
from agentbench.models import table

_LOCKS = ("npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")
_SETTINGS = (".npmrc", "pnpm-workspace.yaml")
_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")
_PNPM_PACKAGES = re.compile(r"^packages:(.*(?:\n(?:[ \t#-].*)?$)*)", re.MULTILINE)


def read_package(folder: Path) -> dict[str, Any]:
    path = folder / "package.json"
    return table(read_json(path)) if path.is_file() else {}


def node_project(folder: Path, repository: Path) -> Project | None:
    """The project whose package.json is in `folder`."""
    if not (folder / "package.json").is_file():
        return None
    root, workspace = _workspace(folder, repository)
    members = list(dict.fromkeys([root, *workspace]))
    files = present([root], (*_LOCKS, *_SETTINGS), repository)
    lock = next((file for file in files if file.name in _LOCKS), None)
    needs_nothing = len(members) == 1 and not lock
    for member in members:  # grows as path dependencies are found
        package = read_package(member)
        for spec in strings([s for key in _SECTIONS for s in table(package, key).values()]):
            needs_nothing = False
            if spec.startswith(("file:", "link:", "./", "../")):
                name = re.sub("^(file|link):", "", spec)
                path = local_path(member / "package.json", name, repository)
                if path.is_file():
                    files.append(path)
                elif path not in members:
                    members.append(path)
    if needs_nothing:  # such as one that only says "type": "module"
        return None
    files += present(members, ["package.json"], repository)
    if lock and lock.name == "pnpm-lock.yaml":
        files += present([root], map(str, root.glob("patches/*.patch")), repository)
    manifest = folder / "package.json"
    return Project("npm", manifest, root, lock, tuple(members), tuple(sorted(set(files))))


def package_without_scripts(member: Path) -> bytes:
    """Its package.json for an install, during which its own scripts would find no source."""
    return dump_json({k: v for k, v in read_package(member).items() if k != "scripts"})


def install_command(project: Project) -> tuple[str, ...]:
    options = ("--include=dev", "--no-audit", "--no-fund", "--no-update-notifier")
    match project.lock and project.lock.name:
        case "pnpm-lock.yaml":
            return ("pnpm", "install", "--frozen-lockfile")
        case None | "yarn.lock":  # npm takes its versions from Yarn's lock file
            return ("npm", "install", *options)
        case _:
            return ("npm", "ci", *options)


def _workspace(folder: Path, repository: Path) -> tuple[Path, list[Path]]:
    for root in (p for p in (folder, *folder.parents) if p.is_relative_to(repository)):
        patterns = _patterns(root)
        wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
        unwanted = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
        members = matching_folders(root, wanted, "package.json")
        members -= matching_folders(root, unwanted, "package.json")
        if members and (folder == root or folder in members):
            names = sorted(os.path.relpath(member, root) for member in members)
            return root, [local_path(root / "package.json", name, repository) for name in names]
    return folder, []


def _patterns(root: Path) -> list[str]:
    pnpm = root / "pnpm-workspace.yaml"
    if pnpm.is_file() and (block := _PNPM_PACKAGES.search(read_text(pnpm))):
        return re.findall(r"[^\s\[\],'\"-][^\s\[\],'\"]*", re.sub("#.*", "", block[1]))
    workspaces = read_package(root).get("workspaces")
    return strings(table(workspaces).get("packages") or workspaces)
