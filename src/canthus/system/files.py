"""Write a file or a folder whole, or not at all."""

import os
import secrets
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from canthus.errors import OutputError, one_line

STAGING_PREFIX = ".canthus-"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal in this block into our error about `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {one_line(error)}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which takes the place of `path` only if the block succeeds."""
    # Not `tempfile`: its folders are private, and on Windows a file made in one stays so when it is moved out.
    folder = path.parent / f"{STAGING_PREFIX}{secrets.token_hex(8)}"
    with writing(path):
        folder.mkdir()
        try:
            scratch = folder / path.name
            yield scratch
            if path.is_file():
                shutil.copymode(path, scratch)  # a result that the user has made private stays private
            scratch.replace(path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


class Scratch:
    """A private temporary folder, which is removed when nothing refers to this any more, or when the program ends."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="canthus-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def make_folder(path: Path) -> None:
    with writing(path):
        path.mkdir(parents=True, exist_ok=True)


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Put the files in place, in order, once every one of them has been written."""
    with ExitStack() as stack:
        for path, data in reversed(list(contents.items())):
            stack.enter_context(replacing(path)).write_bytes(data)


def relative_place(path: Path, folder: Path) -> Path:
    """Return where the path lies from the folder, so that the two can be moved together."""
    real = Path(os.path.realpath(path))
    try:
        return Path(os.path.relpath(real, os.path.realpath(folder)))
    except ValueError:  # on Windows, they are on different drives
        return real


def change_stamps(files: Iterable[Path]) -> list[tuple[str, int, int, int]]:
    """Return what shows, without reading them, that one of these files has changed. Missing ones are left out."""
    stamps = []
    for file in files:
        with suppress(OSError):
            status = file.stat()
            # The time of the last change of status shows a replacement that kept the size and the date.
            stamps.append((file.name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamps
