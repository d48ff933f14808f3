"""What the commands that take one scan or many have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from canthus.cli.provenance import provenance
from canthus.cli.terminal import ExitStatus, complain, progress, say, say_table, working
from canthus.errors import InputError, UsageError

if TYPE_CHECKING:
    from canthus.api.options import LocateOptions
    from canthus.api.scheme import Scheme
    from canthus.batch.entry import Entry

_MOST_NAMED = 10


def listed_scans(sources: Sequence[Path], options: LocateOptions) -> list[Path]:
    from canthus.cli.outputs import name_passed_over
    from canthus.io.folders import find_scans

    listing = find_scans(sources, has_intrinsics=options.intrinsics is not None)
    name_passed_over(listing)
    if not listing.scans:
        raise InputError(f"{sources[0]}: holds no scans")
    return listing.scans


def is_one_scan(sources: Sequence[Path], listed: Sequence[Path]) -> bool:
    from canthus.io.folders import is_one_dicom_study

    return len(sources) == 1 and (listed == sources or is_one_dicom_study(listed))


def input_files(scans: Sequence[Path], options: LocateOptions) -> list[Path]:
    return [file for scan in scans for file in (scan, *options.files_of(scan))]


def scheme_files(names: Sequence[str] | None) -> list[Path]:
    return list(map(Path, names or ()))


def read_scheme(names: Sequence[str] | None, options: LocateOptions) -> Scheme | None:
    """A template's unit is recognised, whatever the scans' is."""
    if not names:
        return None
    from canthus.api.scheme import Scheme
    from canthus.model.loading import load_bundle

    with working("Locating the scheme's templates"):
        bundle = load_bundle(options.model, options.device)
        pairs = zip(names[::2], names[1::2], strict=True)
        return Scheme.average(
            [Scheme(template, marks, corrections=options.corrections, model=bundle) for template, marks in pairs]
        )


def results_folder(results: Path | None, output: Sequence[Path] | None) -> Path | None:
    return results or (output[0].with_name(f"{output[0].stem}-scans") if output else None)


def corrections_folder(given: Path | None, scans: Sequence[Path], results: Path | None = None) -> Path:
    """A batch with a results folder may begin a new one. To any other command, a folder that is not there is a slip."""
    from canthus.corrections.store import usual_folder

    if given and not (results or given.is_dir()):
        raise UsageError(f"{given}: there is no such folder of corrections")
    return given or usual_folder(scans, results)


@contextmanager
def located_batch(
    scans: Sequence[Path], output: Sequence[Path] | None, results: Path | None, options: LocateOptions, jobs: int
) -> Iterator[list[Entry]]:
    """The entries' files can be read within the block. A scan that failed sets the exit status after it."""
    from canthus.batch.entry import FAILURES
    from canthus.batch.pages import with_pages
    from canthus.batch.run import located

    results = results_folder(results, output)
    with ExitStack() as stack:
        with progress("Locating", len(scans)) as advance:
            entries = stack.enter_context(located(scans, results, options, jobs, advance))
        if results and (sheet := next((file for file in output or () if file.suffix.lower() == ".html"), None)):
            with progress("Drawing", len(scans)) as advance:
                entries = with_pages(entries, sheet, options, provenance(), jobs, advance)
        yield entries
    if corrected := sum(entry.status == "manual" for entry in entries):
        say(f"Used hand corrections for {corrected} of {len(entries)} scans, from {options.corrections}.")
    if results:
        say(f"Each scan's landmarks are in {results}. Correct them with `canthus review`, or in 3D Slicer.")
        say_other_faces(results, entries, options)
    failures = [entry for entry in entries if entry.status in FAILURES]
    for entry in failures:
        complain(" ".join(entry.notes))
    if failures:
        raise typer.Exit(ExitStatus.NO_FACE if all(e.status == "no face" for e in failures) else ExitStatus.UNREADABLE)


def say_other_faces(results: Path, entries: Sequence[Entry], options: LocateOptions) -> None:
    """A subject who has left the study must not stay in its results unnoticed."""
    from canthus.batch.results import other_faces

    if stems := other_faces(results, entries):
        named = ", ".join(stems[:_MOST_NAMED]) + (f" and {len(stems) - _MOST_NAMED} more" * (len(stems) > _MOST_NAMED))
        say(
            f"{results} also holds the faces of scans that are not in this batch: {named}. "
            f"If one was removed, delete its files there and in {options.corrections}.",
            "yellow",
        )


def say_entries(entries: Sequence[Entry]) -> None:
    from canthus.batch.tables import doubtful_first

    rows = [
        (e.scan, e.status, f"{e.outer_canthal_mm:.1f}" if e.outer_canthal_mm else "") for e in doubtful_first(entries)
    ]
    say_table([("scan", "status", "outer_canthal_mm"), *rows], right=(2,), has_header=True)
    for entry in entries:
        if entry.is_doubtful and entry.status in ("check", "manual"):
            say(f"{entry.scan}: {' '.join(entry.notes)}", "yellow")
