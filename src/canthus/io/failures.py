"""One line for whatever goes wrong in a reader, ours or a library's."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from canthus.errors import CanthusError, InputError, one_line

_SIGNATURES = {
    b"ply": "PLY",
    b"glTF": "GLB",
    b"\x93NUMPY": "NPY",
    b"# .PCD": "PCD",
    b"# vtk": "VTK",
    b"solid": "STL",
    b"OFF": "OFF",
    b"\x89PNG": "PNG",
    b"\xff\xd8\xff": "JPEG",
    b"PK\x03\x04": "ZIP",
    b"%PDF": "PDF",
    b"version https://git-lfs": "Git LFS pointer",
}


def _what_it_is(path: Path, kind: str) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(32)
    actual = next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), kind)
    return None if actual in kind else actual


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Read `path` as `kind` in this block. Libraries' warnings are dropped: they can quote a patient's details."""
    try:
        if path.stat().st_size == 0 and not path.is_dir():
            raise InputError(f"{path}: the file is empty")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except CanthusError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        other = f" ({Path(error.filename).name})" if error.filename and Path(error.filename) != path else ""
        raise InputError(f"{path}: {one_line(error)}{other}") from error
    except Exception as error:  # reader libraries raise anything on a damaged file
        if actual := _what_it_is(path, kind):
            raise InputError(f"{path}: is named as {kind}, but its contents are {actual}") from error
        cause = one_line(error)
        if type(error) is not ValueError:
            cause = f"it is truncated, damaged or something else ({cause})"
        raise InputError(f"{path}: cannot be read as {kind}: {cause}") from error


def beside(path: Path, reference: str) -> Path:
    """The file that `path` refers to, which must lie in or below its folder."""
    target = (path.parent / reference).resolve()
    if "://" in reference or not target.is_relative_to(path.parent.resolve()):
        raise InputError(f"{path}: refers to a file outside its own folder, which is never opened; move it beside")
    return target
