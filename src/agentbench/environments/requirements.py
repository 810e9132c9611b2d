"""The local files and folders that a requirements.txt names."""

import re
from pathlib import Path
from urllib.parse import unquote

from agentbench.environments.project import archives_in, local_path
from agentbench.files import read_text

_INCLUDE = re.compile(r"(?:-[rc]\s*|--(?:requirement|constraint)[=\s]+)(\S+)")
_FIND_LINKS = re.compile(r"(?:-f\s*|--find-links[=\s]+)([^\s:/][^\s:]*)$")
_LOCAL = re.compile(
    r"(?:-e\s*|--editable[=\s]+)?(?:[\w.\[\],-]+\s*@\s*)?(?:file:(?://)?)?"
    r"(?P<path>\.[^\s\[;#]*|[\w/-][\w.-]*/[^\s\[;#:]*|[\w.+-]+\.(?:whl|tar\.gz))(?=$|[\s\[;#])"
)


def local_requirement(line: str) -> str | None:
    """The path in a line such as `-e ../shared` or `./wheels/tools.whl`."""
    line = line.strip()
    match = None if _INCLUDE.match(line) or _FIND_LINKS.match(line) else _LOCAL.match(line)
    return unquote(match["path"]) if match and not match["path"].startswith("-") else None


def read_requirements(path: Path, repository: Path) -> tuple[list[Path], list[Path]]:
    """The files that an install reads, and the folders of local packages."""
    texts = [path]
    archives: list[Path] = []
    folders: list[Path] = []
    for file in texts:  # grows as includes are found
        for line in read_text(file).replace("\\\n", " ").splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            if (include := _INCLUDE.match(line)) and "://" not in line:
                if (included := local_path(file, include[1], repository)) not in texts:
                    texts.append(included)
            elif links := _FIND_LINKS.match(line):
                found = local_path(file, links[1], repository)
                archives += archives_in(found, repository) if found.is_dir() else [found]
            elif (name := local_requirement(line)) and not name.startswith("/"):
                found = local_path(file, name, repository, start=path.parent)
                (folders if found.is_dir() else archives).append(found)
    return [*texts, *(file for file in archives if file.is_file())], folders
