"""Loads a trace from a file in our format or in any that `import` reads."""

import os
from pathlib import Path

from agentbench.errors import InvalidFileError
from agentbench.files import decode, parse_json_values, read_bytes, shown
from agentbench.models import validate
from agentbench.trace.formats.documents import convert, is_ours
from agentbench.trace.formats.shape import FormatError
from agentbench.trace.model import Trace

TRACE_SUFFIXES = (".json", ".agentbench")


def load_trace(path: str | os.PathLike[str]) -> Trace:
    """Read a trace file. One in another tool's format is converted, and named after the file."""
    path = Path(path)
    return trace_from_bytes(read_bytes(path), shown(path), path.stem)


def trace_from_bytes(data: bytes, source: str, name: str) -> Trace:
    """`source` names the bytes in errors, and `name` a trace whose format has no name."""
    values = parse_json_values(decode(data, source), source)
    # JSON Lines is a list without its brackets.
    document = values[0] if len(values) == 1 else values
    if not is_ours(document):
        try:
            document = convert(document, name or "trace")
        except FormatError as error:
            raise error.in_file(source) from None
    return validate(Trace, document, source)


def trace_files(folder: Path) -> list[Path]:
    """The traces in `folder` and below it, in order. Links to folders are not followed."""

    def refuse(error: OSError) -> None:
        raise InvalidFileError(f"{shown(Path(error.filename))} cannot be read: {error.strerror}.")

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        base = Path(parent)
        found += [base / name for name in sorted(names) if is_trace_name(name)]
    return found


def is_trace_name(name: str) -> bool:
    name = name.lower()
    return name.endswith(TRACE_SUFFIXES) and not name.startswith(".") and name != "bench.json"
