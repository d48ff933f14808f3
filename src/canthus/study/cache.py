"""Arrays on disk, named by a hash of all that they depend on."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from numpy.typing import NDArray

from canthus.system.files import replacing
from canthus.system.version import source_sha256

Arrays = dict[str, NDArray[Any]]


def stack_samples(rows: Iterable[Arrays]) -> Arrays:
    rows = list(rows)
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def digest_of(arrays: Iterable[NDArray[Any]]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


@dataclass(frozen=True)
class Cache:
    folder: Path

    def _path(self, key: object) -> Path:
        return self.folder / f"{hashlib.sha256(msgspec.json.encode([source_sha256(), key])).hexdigest()[:32]}.npz"

    def get(self, key: object) -> Arrays | None:
        """None if the entry is missing or damaged."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def put(self, key: object, arrays: Arrays) -> Arrays:
        with replacing(self._path(key)) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)
        return arrays

    def remembered(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        return self.get(key) or self.put(key, compute())
