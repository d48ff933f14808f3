"""Check and write a command's outputs, and say what was written."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from canthus.cli.provenance import provenance
from canthus.cli.terminal import complain, say, working
from canthus.errors import NoFaceError
from canthus.io.folders import Listing
from canthus.io.formats import suffix_of
from canthus.io.textures import with_texture
from canthus.outputs import checks, saving
from canthus.outputs.table import REPORTS, endings_of
from canthus.report.reports import no_face_report
from canthus.result import Result
from canthus.scan import Scan
from canthus.system.files import write_all


def check_outputs(outputs: Sequence[Path] | None, kind: type[Result], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, an output that this kind of result could not be saved as."""
    checks.check_outputs(outputs or (), endings_of(kind), inputs)


@contextmanager
def saved_first(result: Result, outputs: Sequence[Path] | None, **choices: Any) -> Iterator[None]:
    """Save it before the block prints it, so that a failure to write is all that the user sees. Then name the files."""
    with working("Writing"):
        saved = saving.save(result, outputs or (), saving.Choices(provenance=provenance(), **choices))
    yield
    say_saved(saved)


def save(result: Result, outputs: Sequence[Path] | None, **choices: Any) -> None:
    """Save it as `Result.save` would. A file that is withheld is named, and the verdict sets the exit status."""
    with saved_first(result, outputs, **choices):
        pass


def say_saved(saved: saving.Saved) -> None:
    for path in saved.written:
        say(f"Wrote {path}")
    for message in saved.withheld.values():
        complain(message)


def write(contents: dict[Path, bytes]) -> None:
    write_all(contents)
    say_saved(saving.Saved(list(contents), {}))


@contextmanager
def reporting_no_face(outputs: Sequence[Path] | None, name: str, scan: Scan | None = None) -> Iterator[None]:
    """If the block finds no face, write the reports that were asked for before the error goes on."""
    try:
        yield
    except NoFaceError as error:
        write_no_face_reports(outputs, name, scan, error)
        raise


def write_no_face_reports(outputs: Sequence[Path] | None, name: str, scan: Scan | None, error: NoFaceError) -> None:
    if files := [file for file in outputs or () if suffix_of(file) in REPORTS]:
        report = no_face_report(name, scan and with_texture(scan), error)
        write({file: report.as_bytes(suffix_of(file), provenance()) for file in files})


def name_passed_over(listing: Listing) -> None:
    for path, reason in listing.passed_over.items():
        complain(f"{path}: passed over, as {reason}")
