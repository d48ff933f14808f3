"""Write a file or a folder whole, or not at all."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from canthus.errors import OutputError, one_line


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which takes the place of `path` only if the block succeeds."""
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".canthus-") as folder:
            scratch = Path(folder, path.name)
            yield scratch
            scratch.replace(path)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {one_line(error)}") from error


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {one_line(error)}") from error


def write_all(contents: Mapping[Path, bytes]) -> None:
    """Put the files in place, in order, once every one of them has been written."""
    with ExitStack() as stack:
        for path, data in reversed(list(contents.items())):
            stack.enter_context(replacing(path)).write_bytes(data)
