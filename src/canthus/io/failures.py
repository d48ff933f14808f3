"""One line for whatever goes wrong in a reader, ours or a library's."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from canthus.errors import CanthusError, InputError, one_line
from canthus.system.threads import SharedSetting

_READER_MODULES = r"(canthus\.(io|geometry)|mne|nibabel|numpy|PIL|pydicom|pypcd4|scipy|skimage|trimesh)\b"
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
    b"#VRML": "VRML",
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
def _ignoring_reader_warnings() -> Iterator[None]:
    """Add one filter and remove that one. `catch_warnings` would also undo what other threads do meanwhile."""
    warnings.filterwarnings("ignore", module=_READER_MODULES)
    ours = warnings.filters[0]
    try:
        yield
    finally:
        with suppress(ValueError):
            cast(list[object], warnings.filters).remove(ours)


_QUIET_READERS = SharedSetting(_ignoring_reader_warnings)


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        line = error.object.count(b"\n", 0, error.start) + 1
        return f"line {line} is not UTF-8 text; save the file in that encoding"
    if isinstance(error, json.JSONDecodeError):
        return f"it is truncated, or is not JSON ({one_line(error)})"
    if isinstance(error, KeyError):
        return f"it lacks {one_line(error)}, or does not allow it there"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if type(error) is ValueError:  # ours, which are worded for the user
        return one_line(error)
    return f"it is truncated, damaged or something else ({one_line(error)})"


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Read `path` as `kind` in this block. Libraries' warnings are dropped: they can quote a patient's details."""
    try:
        _check_openable(path)
        with _QUIET_READERS:
            yield
    except CanthusError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        other = f" ({Path(error.filename).name})" if error.filename and Path(error.filename) != path else ""
        raise InputError(f"{path}: {one_line(error)}{other}") from error
    except Exception as error:  # reader libraries raise anything on a damaged file
        if actual := _what_it_is(path, kind):
            raise InputError(f"{path}: is named as {kind}, but its contents are {actual}") from error
        raise InputError(f"{path}: cannot be read as {kind}: {_cause(error)}") from error


def _check_openable(path: Path) -> None:
    if path.is_symlink() and not path.exists():
        raise InputError(f"{path}: is a link that leads nowhere")
    if not path.is_dir() and path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")


def beside(path: Path, reference: str) -> Path:
    """The file that `path` refers to, which must lie in or below its folder."""
    target = (path.parent / reference).resolve()
    if "://" in reference or not target.is_relative_to(path.parent.resolve()):
        raise InputError(f"{path}: refers to a file outside its own folder, which is never opened; move it beside")
    return target
