"""Reads text, JSON and TOML as people save them, and writes files atomically."""

import codecs
import hashlib
import json
import math
import os
import re
import stat
import tomllib
from pathlib import Path
from typing import Any, NoReturn

from agentbench.errors import AgentbenchError, InvalidFileError

MAX_FILE_BYTES = 128 * 1024 * 1024
MAX_NESTING = 100

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BLANKS = re.compile(r"[ \t\r\n]+")
_MERGE_CONFLICT = re.compile(r"^<{7} .*\n(?s:.*?)^={7}\r?$", re.MULTILINE)


def shown(path: Path) -> str:
    """The path as the user would type it from the current folder."""
    return str(path).removeprefix(os.getcwd() + os.sep)


def read_bytes(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > MAX_FILE_BYTES:
                _refuse_size(path)
            data = file.read() if stat.S_ISREG(status.st_mode) else file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise InvalidFileError(f"{shown(path)}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise InvalidFileError(f"{shown(path)} is a folder. Name a file.") from None
    except OSError as error:
        raise InvalidFileError(f"{shown(path)} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        _refuse_size(path)
    return data


def read_if_present(path: Path) -> bytes | None:
    return read_bytes(path) if os.path.lexists(path) else None


def _refuse_size(path: Path) -> NoReturn:
    raise InvalidFileError(
        f"{shown(path)} is over the limit of {MAX_FILE_BYTES >> 20} MiB a file. Split it."
    )


def decode(data: bytes, source: str) -> str:
    """Text from UTF-8, UTF-16 or UTF-32 bytes. `source` names them in errors."""
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if data.startswith(mark)), None)
    if encoding is None and len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return data.decode(encoding or "utf-8").lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidFileError(
            f"{source}: line {line} is not valid {error.encoding.upper()} "
            f"(byte 0x{error.object[error.start]:02x}). Save the file as UTF-8."
        ) from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path), shown(path))


def has_merge_conflict(text: str) -> bool:
    return "<<<<<<< " in text and _MERGE_CONFLICT.search(text) is not None


def _syntax_error(text: str, source: str, language: str, detail: str) -> InvalidFileError:
    if not text.strip():
        return InvalidFileError(f"{source} is empty. It should hold {language}.")
    if has_merge_conflict(text):
        return InvalidFileError(f"{source} has merge-conflict markers. Resolve the conflict.")
    if text.startswith("version https://git-lfs"):
        return InvalidFileError(f"{source} is a Git LFS pointer. Run `git lfs pull`.")
    return InvalidFileError(f"{source} is not valid {language}: {detail}. Correct the file.")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number; write it as a string or null")


def _finite(digits: str) -> float:
    number = float(digits)
    if math.isinf(number):
        raise ValueError(f"the number {digits[:40]} is too large; write it as a string")
    return number


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r} appears twice in one object")
            seen.add(key)
    return mapping


_DECODER = json.JSONDecoder(
    parse_constant=_refuse_constant, parse_float=_finite, object_pairs_hook=_unique_keys
)


def parse_json(text: str, source: str) -> Any:
    """Strict JSON: no NaN, no repeated key, and nesting within the limit."""
    value, end = _parse_value(text, 0, source)
    if end < len(text):
        raise _json_error(text, source, "Extra data", end)
    return value


def parse_json_values(text: str, source: str) -> list[Any]:
    """One or more JSON values, one after another as in JSON Lines."""
    values: list[Any] = []
    end = 0
    while not values or end < len(text):
        value, end = _parse_value(text, end, source)
        values.append(value)
    return values


def _parse_value(text: str, start: int, source: str) -> tuple[Any, int]:
    """The value at `start`, and where the next one would begin."""
    start = _skip_blanks(text, start)
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise _json_error(text, source, error.msg.removesuffix(" at"), error.pos) from None
    except ValueError as error:
        raise _syntax_error(text, source, "JSON", str(error).split("; use sys.")[0]) from None
    except RecursionError:
        _refuse_nesting(source)
    if end - start > 2 * MAX_NESTING:
        check_nesting(value, source)
    return value, _skip_blanks(text, end)


def _skip_blanks(text: str, start: int) -> int:
    blanks = _BLANKS.match(text, start)
    return blanks.end() if blanks else start


def _json_error(text: str, source: str, problem: str, position: int) -> InvalidFileError:
    line, column = text.count("\n", 0, position) + 1, position - text.rfind("\n", 0, position)
    return _syntax_error(text, source, "JSON", f"{problem} at line {line}, column {column}")


def check_nesting(value: Any, source: str) -> None:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return
    _refuse_nesting(source)


def _refuse_nesting(source: str) -> NoReturn:
    raise InvalidFileError(
        f"{source} is nested deeper than the limit of {MAX_NESTING} levels. Flatten it."
    ) from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), shown(path))


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        value = tomllib.loads(text)
    except ValueError as error:
        detail = str(error)
        if "Unescaped '\\'" in detail or "Invalid hex value" in detail:
            detail += "; in double quotes write each backslash twice, or use single quotes"
        raise _syntax_error(text, source, "TOML", detail) from None
    except RecursionError:
        _refuse_nesting(source)
    check_nesting(value, source)
    return value


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), shown(path))


def encode(text: str) -> bytes:
    """UTF-8, with a lone surrogate written as its escape, which JSON reads back unchanged."""
    return text.encode("utf-8", "backslashreplace")


def dump_json(value: Any) -> bytes:
    """The bytes of a stored file: UTF-8, two-space JSON, one final newline."""
    return encode(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def stage(path: Path, data: bytes) -> Path:
    """Write `data` to disk beside `path`, ready to be renamed over it."""
    staged = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(staged, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.is_file():
            staged.chmod(stat.S_IMODE(path.stat().st_mode))
    except BaseException as error:
        if os.path.lexists(staged):
            staged.unlink()
        if isinstance(error, OSError):
            raise write_error(path, error) from None
        raise
    return staged


def write_atomic(path: Path, data: bytes) -> None:
    """Replace `path` whole or not at all."""
    staged = stage(path, data)
    try:
        staged.replace(path)
    except OSError as error:
        staged.unlink()
        raise write_error(path, error) from None


def write_error(path: Path, error: OSError) -> AgentbenchError:
    return AgentbenchError(f"{shown(path)} cannot be written: {error.strerror}.")


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` stays within `folder` once symlinks are followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def git_blob_id(data: bytes) -> str:
    """The id that git gives these bytes, so that a file can be checked against a tree."""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
