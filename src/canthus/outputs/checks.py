"""Check the files that are to be written, before any work is done."""

from collections.abc import Collection, Iterable
from pathlib import Path

from canthus.errors import OutputError, UsageError
from canthus.io.formats import suffix_of
from canthus.io.own_files import is_our_picture


def ending_of(path: Path, endings: Collection[str]) -> str:
    """Return the one of these that the name has. An ending is an extension, or a longer one such as `-trans.fif`."""
    name, suffix = path.name.lower(), suffix_of(path)
    if ending := next((each for each in endings if name.endswith(each) and suffix and each.endswith(suffix)), None):
        return ending
    if longer := [each for each in endings if suffix and each.startswith("-") and each.endswith(suffix)]:
        raise UsageError(f"{path}: the name should end in {' or '.join(longer)}")
    extensions = dict.fromkeys(suffix_of(Path(f"name{each}")) for each in endings)
    raise UsageError(f"{path}: cannot write that format here; the extension should be one of {' '.join(extensions)}")


def check_outputs(paths: Iterable[Path], endings: Collection[str], inputs: Iterable[Path | None]) -> dict[Path, str]:
    """Return each path with its ending. None may replace an input, under any name or link."""
    formats = {path: ending_of(path, endings) for path in paths}
    sources = [path for path in inputs if path and path.exists()] if any(map(Path.exists, formats)) else []
    for path, ending in formats.items():
        if path.exists():
            if any(path.samefile(source) or source.resolve() in path.resolve().parents for source in sources):
                raise UsageError(f"{path}: is an input, and is never replaced; choose another name")
            if path.is_dir():
                raise OutputError(f"{path}: is a folder")
            if ending == ".png" and not is_our_picture(path):
                raise UsageError(
                    f"{path}: is not a picture that canthus made, and may be a texture; choose another name"
                )
        if not path.parent.is_dir():
            raise OutputError(f"{path}: its folder does not exist")
    return formats
