"""Check the files that a command is asked to write, before any work is done."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from canthus.cli.terminal import complain, say
from canthus.errors import OutputError, UsageError
from canthus.io.read import suffix_of
from canthus.report.picture import is_our_picture
from canthus.system.files import write_all

REPORTS = (".html", ".png")


def checked(
    outputs: Sequence[Path] | None, suffixes: Collection[str], inputs: Iterable[Path | None]
) -> dict[Path, str]:
    """Each output with its format. None may replace an input, under any name or link."""
    sources = [path for path in inputs if path and path.exists()]
    formats = {}
    for path in outputs or ():
        if (suffix := suffix_of(path)) not in suffixes:
            raise UsageError(
                f"{path}: cannot write that format here; the extension should be one of {' '.join(suffixes)}"
            )
        if path.exists():
            if any(path.samefile(source) or source.resolve() in path.resolve().parents for source in sources):
                raise UsageError(f"{path}: is an input, and is never replaced; choose another name")
            if path.is_dir():
                raise OutputError(f"{path}: is a folder")
            if suffix == ".png" and not is_our_picture(path):
                raise UsageError(
                    f"{path}: is not a picture that canthus made, and may be a texture; choose another name"
                )
        if not path.parent.is_dir():
            raise OutputError(f"{path}: its folder does not exist")
        formats[path] = suffix
    return formats


def withhold(path: Path) -> None:
    """Say that an untrusted registration's file was not written, and warn if an old one could be taken for it."""
    stale = "; the file there is from an earlier run" * path.exists()
    complain(f"{path}: not written, as the registration is not trusted (--force overrides){stale}")


def write(contents: dict[Path, bytes]) -> None:
    write_all(contents)
    for path in contents:
        say(f"Wrote {path}")
