"""Chooses the files of a build context, and packs them so that equal content gives equal bytes."""

import hashlib
import io
import os
import stat
import tarfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import IO

from docker.utils.build import Pattern
from docker.utils.fnmatch import fnmatchcase

from agentbench.errors import AgentbenchError
from agentbench.files import read_bytes, read_text, shown

MAX_CONTEXT_BYTES = 2 << 30

# Each name in the archive, with its content or the path of its file, folder or link.
Entries = Mapping[str, Path | bytes]

_NEVER = {
    *(".git", "agentbench-report", "__pycache__", ".DS_Store"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"),
}
# Blessing changes these, and an agent that could read them could copy its answers.
_OURS_BESIDE = {
    "agent.toml": {"baselines", "cassettes"},
    "bench.json": {"baselines", "recordings"},
}
_MTIME = 946684800  # the year 2000: a wheel, being a zip file, cannot hold one before 1980


class Ignore:
    """The rules of a .dockerignore. The SDK's own matcher, unlike Docker, disregards case."""

    def __init__(self, text: str = "") -> None:
        lines = [line.strip() for line in text.splitlines() if not line.startswith("#")]
        self._rules = [rule for rule in map(Pattern, lines) if rule.dirs]

    @classmethod
    def read(cls, *candidates: Path) -> "Ignore":
        return cls(next((read_text(path) for path in candidates if path.is_file()), ""))

    def except_for(self, folder: str) -> "Ignore":
        """These rules but for those that exclude `folder` whole."""
        rest = Ignore()
        rest._rules = [r for r in self._rules if r.exclusion or not _covers(r, folder)]
        return rest

    def excludes(self, name: str) -> bool:
        last = next((rule for rule in reversed(self._rules) if _covers(rule, name)), None)
        return last is not None and not last.exclusion

    def may_admit_inside(self, folder: str) -> bool:
        parts = folder.split("/")
        return any(
            "**" in rule.cleaned_pattern or all(map(fnmatchcase, parts, rule.dirs))
            for rule in self._rules
            if rule.exclusion
        )


def _covers(rule: Pattern, name: str) -> bool:
    """Whether the rule matches `name` or a folder above it."""
    parts = name.split("/")
    return any(
        fnmatchcase("/".join(parts[:depth]), rule.cleaned_pattern)
        for depth in range(1, len(parts) + 1)
    )


def select(
    context: Path, ignore: Ignore, without: Collection[str] = (), start: Path | None = None
) -> Iterator[Path]:
    """The files, folders and links to send, from `start` down. A link is never followed."""
    folders = [start or context]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                found = {entry.name: entry for entry in listing}
        except OSError as error:
            raise _unreadable(folder, error) from None
        ours = {name for mark, names in _OURS_BESIDE.items() if mark in found for name in names}
        for name in found.keys() - _NEVER - ours - set(without):
            path, is_folder = folder / name, found[name].is_dir(follow_symlinks=False)
            if name.startswith(".env") or (is_folder and _is_generated(path)):
                continue
            relative = path.relative_to(context).as_posix()
            if not (excluded := ignore.excludes(relative)):
                yield path
            if is_folder and (not excluded or ignore.may_admit_inside(relative)):
                folders.append(path)


def _is_generated(folder: Path) -> bool:
    """A virtual environment or a report folder, whatever its name."""
    if os.path.isfile(folder / "pyvenv.cfg"):
        return True
    marker = folder / ".gitignore"
    return os.path.isfile(marker) and read_bytes(marker).startswith(b"# Written by agentbench,")


def pack(entries: Entries, file: IO[bytes] | None = None) -> str:
    """Write a tar file, if one is given, and return the SHA-256 of its bytes."""
    _check_size(entries)
    sink = _HashingSink(file)
    with tarfile.TarFile(fileobj=sink, mode="w", copybufsize=1 << 20) as tar:  # type: ignore[arg-type]
        for name, source in sorted(entries.items()):
            info = tarfile.TarInfo(name)
            info.mtime = _MTIME
            if isinstance(source, bytes):
                info.size = len(source)
                tar.addfile(info, io.BytesIO(source))
            else:
                _add(tar, info, source)
    return sink.digest.hexdigest()


def _add(tar: tarfile.TarFile, info: tarfile.TarInfo, path: Path) -> None:
    try:
        status = path.lstat()
        if stat.S_ISREG(status.st_mode):
            info.size = status.st_size
            info.mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
            with open(path, "rb") as content:
                tar.addfile(info, content)
        elif stat.S_ISDIR(status.st_mode):
            info.type, info.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(info)
        elif stat.S_ISLNK(status.st_mode):
            info.type, info.linkname = tarfile.SYMTYPE, os.readlink(path)
            tar.addfile(info)
    except OSError as error:
        raise _unreadable(path, error) from None


def _check_size(entries: Entries) -> None:
    sizes: Counter[Path] = Counter()
    for path in entries.values():
        if isinstance(path, Path) and os.path.lexists(path):
            sizes[path.parent] += path.lstat().st_size
    if sizes.total() > MAX_CONTEXT_BYTES:
        folder, size = sizes.most_common(1)[0]
        raise AgentbenchError(
            f"The build context is over the limit of {MAX_CONTEXT_BYTES >> 30} GiB; "
            f"{shown(folder)} alone holds {size >> 20} MiB. "
            "List what the agent does not need in .dockerignore."
        )


def _unreadable(path: Path, error: OSError) -> AgentbenchError:
    return AgentbenchError(
        f"{shown(path)} cannot be put in the build context: {error.strerror or error}. "
        "Make it readable, or list it in .dockerignore."
    )


class _HashingSink:
    def __init__(self, file: IO[bytes] | None) -> None:
        self.digest = hashlib.sha256()
        self._file = file

    def write(self, data: bytes) -> None:
        self.digest.update(data)
        try:
            if self._file:
                self._file.write(data)
        except OSError as error:
            raise AgentbenchError(
                f"The build context cannot be written to a temporary file: {error.strerror}. "
                "Free some space, or set TMPDIR."
            ) from None

    def tell(self) -> int:
        return 0
