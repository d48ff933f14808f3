"""Which canthus this is."""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.3.0"

_SOURCE_SUFFIXES = (".py", ".toml", ".json")


@cache
def source_sha256() -> str:
    """Return a hash of the package's source. Caches are keyed by it, since an edit need not change the version."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in _SOURCE_SUFFIXES:
            digest.update(path.read_bytes())
    return digest.hexdigest()
