"""Zip files, unpacked under the same limits and path rules as a folder is read."""

import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile, ZipInfo

from canthus.io.limits import check_unpacked

MOST_MEMBERS = 20_000
_ENCRYPTED_FLAG = 1


def _parts_of(member: ZipInfo) -> tuple[str, ...]:
    """Its path in the archive. It is read as Windows would, which takes either slash and knows drives."""
    path = PureWindowsPath(member.filename)
    if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
        raise ValueError("it holds a link or a path that leads outside it, which is never followed")
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise ValueError("it needs a password; unpack it first")
    return path.parts


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A private folder with the archive's files, which is removed after the block."""
    with ZipFile(path) as archive, TemporaryDirectory(prefix="canthus-") as folder:
        if len(archive.infolist()) > MOST_MEMBERS:
            raise ValueError(f"its {len(archive.infolist()):,} files are over the limit of {MOST_MEMBERS:,}")
        members = {_parts_of(member): member for member in archive.infolist() if not member.is_dir()}
        check_unpacked(sum(member.file_size for member in members.values()))  # Python reads no more than is declared
        for parts, member in members.items():
            target = Path(folder, *parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, target.open("wb") as file:
                shutil.copyfileobj(source, file)
        yield Path(folder)
