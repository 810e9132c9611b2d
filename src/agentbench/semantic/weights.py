"""Reads tensors from a safetensors file: a header's length, a JSON header, then raw bytes.

The `safetensors` package maps the whole file, which then counts as the process's memory.
"""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_TYPES = {"F16": "<f2", "F32": "<f4"}
_MOST_HEADER_BYTES = 10_000_000


class Weights:
    """A file that is damaged, or lacks a tensor, raises ValueError."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with open(path, "rb") as file:
            length = int.from_bytes(file.read(8), "little")
            if length > _MOST_HEADER_BYTES:
                raise ValueError(f"{path.name} is not a safetensors file")
            self._header = json.loads(file.read(length))
        self._header.pop("__metadata__", None)
        self._start = 8 + length
        end = max(entry["data_offsets"][1] for entry in self._header.values())
        if path.stat().st_size < self._start + end:
            raise ValueError(f"{path.name} is cut short")

    def whole(self, name: str) -> Floats:
        offset, kind, shape = self._locate(name)
        flat = np.fromfile(self._path, kind, math.prod(shape), offset=offset)
        return flat.reshape(shape).astype(np.float32, copy=False)

    def pair(self, name: str) -> tuple[Floats, Floats]:
        return self.whole(f"{name}.weight"), self.whole(f"{name}.bias")

    def rows(self, name: str, indices: list[int]) -> Floats:
        """Some rows of a table that is too large to keep in memory for their sake."""
        offset, kind, shape = self._locate(name)
        table = np.memmap(self._path, kind, "r", offset, shape)
        return np.array(table[indices], np.float32)

    def _locate(self, name: str) -> tuple[int, str, tuple[int, ...]]:
        entry = self._header.get(name)
        if entry is None or entry["dtype"] not in _TYPES:
            raise ValueError(f"{self._path.name} has no float16 or float32 tensor {name}")
        return self._start + entry["data_offsets"][0], _TYPES[entry["dtype"]], tuple(entry["shape"])
