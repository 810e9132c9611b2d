"""The part of the page that is the same for every report: its policy, styles and script."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path

ASSETS = Path(__file__).with_name("assets")

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def head() -> bytes:
    """Everything that comes before the data."""
    style = "".join(_read(path.name) for path in sorted(ASSETS.glob("*.css")))
    policy = (
        f"default-src 'none'; script-src {_hash(script())}; style-src {_hash(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return _read("head.html").format(policy=policy, style=style, script=script()).encode()


@cache
def script() -> str:
    """main.js and the modules that it imports, as one script.

    A page that is a single file cannot import, so the modules share one scope, each after those
    that it needs. Their top-level names must therefore be unique.
    """
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = _read(name)
            for needed in _IMPORT.findall(source):
                add(needed)
            sources[name] = _EXPORT.sub("", _IMPORT.sub("", source))

    add("main.js")
    return "\n".join(['"use strict";', *sources.values()])


def _read(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
