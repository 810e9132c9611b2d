"""Tells local packages from others in a requirements file.

An install also runs this file in the agent's Python, to remove local folders from the file that
its argument names.
"""

from __future__ import annotations

import os
import re
import sys
from urllib.parse import unquote

INCLUDE = re.compile(r"(?:-[rc]\s*|--(?:requirement|constraint)[=\s]+)(\S+)")
FIND_LINKS = re.compile(r"(?:-f\s*|--find-links[=\s]+)([^\s:/][^\s:]*)$")
_LOCAL = re.compile(
    r"(?:-e\s*|--editable[=\s]+)?(?:[\w.\[\],-]+\s*@\s*)?(?:file:(?://)?)?"
    r"(?P<path>\.[^\s\[;#]*|[\w/-][\w.-]*/[^\s\[;#:]*|[\w.+-]+\.(?:whl|tar\.gz))(?=$|[\s\[;#])"
)


def local_requirement(line: str) -> str | None:
    """The path in a line such as `-e ../shared` or `./wheels/tools.whl`."""
    line = line.strip()
    match = None if INCLUDE.match(line) or FIND_LINKS.match(line) else _LOCAL.match(line)
    return unquote(match["path"]) if match and not match["path"].startswith("-") else None


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        lines = [line for line in file if not os.path.isdir(local_requirement(line) or "")]
    with open(sys.argv[1], "w", encoding="utf-8") as file:
        file.writelines(lines)
