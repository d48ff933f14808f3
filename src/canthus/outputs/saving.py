"""Save a result, withholding whatever rests on a fit that is not trusted."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from canthus.errors import NotTrustedError
from canthus.outputs.checks import check_outputs, ending_of
from canthus.outputs.output import Choices, Output
from canthus.outputs.table import endings_of, writer_of
from canthus.result import Result
from canthus.system.files import write_all
from canthus.system.threads import one_thread

__all__ = ["Choices", "Saved", "contents_of", "save"]


class Saved(NamedTuple):
    written: list[Path]
    withheld: dict[Path, str]
    """Each with the message for the user."""


def save(result: Result, paths: Sequence[Path], choices: Choices) -> Saved:
    contents: dict[Path, bytes] = {}
    withheld = {}
    for path, ending in check_outputs(paths, endings_of(type(result)), result.input_files).items():
        if (files := _files(result, Output(path, ending, choices))) is None:
            stale = "; the file there is from an earlier run" if path.exists() else ""
            withheld[path] = f"{path}: not written, as the registration is not trusted (--force overrides){stale}."
        else:
            contents |= files
    write_all(contents)
    return Saved(list(contents), withheld)


def contents_of(result: Result, ending: str) -> bytes:
    path = Path(f"result{ending}")
    if (files := _files(result, Output(path, ending_of(path, endings_of(type(result))), Choices()))) is None:
        raise NotTrustedError(f"no {ending} is given, as the registration is not trusted")
    return files[path]


def _files(result: Result, output: Output) -> dict[Path, bytes] | None:
    """Return the output's file with any that it refers to, or None if it is withheld."""
    writer, choices = writer_of(type(result), output.ending), output.choices
    if not (choices.force or writer.is_allowed(result)):
        return None
    provenance = choices.provenance._replace(weights_sha256=result.weights_sha256)
    if not provenance.command:
        provenance = provenance._replace(inputs=[file.name for file in result.input_files])
    with one_thread():
        written = writer.write(result, output._replace(choices=replace(choices, provenance=provenance)))
    if isinstance(written, dict):
        return written
    return {output.path: written.encode() if isinstance(written, str) else written}
