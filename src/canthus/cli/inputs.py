"""Turn a command's arguments into the scans to work on, and the options to locate them with."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from canthus.cli import options as shared
from canthus.cli.terminal import working
from canthus.errors import InputError, UsageError

if TYPE_CHECKING:
    from canthus.api.options import LocateOptions
    from canthus.detection.face import Face
    from canthus.result import Result


class Inputs(NamedTuple):
    """What a command that takes one scan or many works on."""

    scans: list[Path]
    is_one: bool
    """True if the outputs are those of one face, and not a batch's tables."""
    results: Path | None
    options: LocateOptions


def locate_options(
    units: str = "auto", distance: str | None = None, intrinsics: str | None = None, **parsed: Any
) -> LocateOptions:
    """Parse the options that come as text, and join them to those that Typer has parsed."""
    from canthus.api.options import LocateOptions

    known_distance, camera = shared.parse_distance(distance), shared.parse_intrinsics(intrinsics)
    return LocateOptions(shared.parse_units(units), known_distance=known_distance, intrinsics=camera, **parsed)


def gather(
    sources: Sequence[Path],
    options: LocateOptions,
    output: Sequence[Path] | None,
    *,
    one: type[Result] | None,
    many: type[Result],
    results: Path | None,
    corrections: Path | None,
    scheme: Sequence[str] | None,
    other_files: Iterable[Path | None] = (),
    always_keeps_in: Path | None = None,
) -> Inputs:
    """List the scans, check the outputs, and only then locate a scheme's templates.

    `one` and `many` are the kinds of result of one scan and of a batch. With `always_keeps_in`, even one scan has a
    results folder, which is that one unless the user's arguments name another.
    """
    from canthus.cli.outputs import check_outputs

    scans = listed_scans(sources, options)
    is_one = one is not None and results is None and is_one_scan(sources, scans)
    scans = list(sources) if is_one else scans
    inputs = [*options.input_files(scans), *map(Path, scheme or ()), *other_files]
    check_outputs(output, one if one and is_one else many, inputs)
    if output and (always_keeps_in or not is_one):
        results = results or output[0].with_name(f"{output[0].stem}-scans")
    results = results or always_keeps_in
    options = replace(options, corrections=corrections_folder(corrections, scans, results))
    return Inputs(scans, is_one, results, with_scheme(options, scheme))


def listed_scans(sources: Sequence[Path], options: LocateOptions) -> list[Path]:
    from canthus.cli.outputs import name_passed_over
    from canthus.io.folders import find_scans

    listing = find_scans(sources, has_intrinsics=options.intrinsics is not None)
    name_passed_over(listing)
    if not listing.scans:
        raise InputError(f"{sources[0]}: holds no scans")
    return listing.scans


def listed_frames(folder: Path, has_intrinsics: bool, others: Sequence[Path] = ()) -> list[Path]:
    from canthus.cli.outputs import name_passed_over
    from canthus.io.folders import find_scans
    from canthus.io.frame_folders import frames_in

    name_passed_over(listing := find_scans([folder], has_intrinsics=has_intrinsics))
    return frames_in(folder, listing, others)


def is_one_scan(sources: Sequence[Path], listed: Sequence[Path]) -> bool:
    from canthus.io.folders import is_one_dicom_study

    return len(sources) == 1 and (listed == sources or is_one_dicom_study(listed))


def with_scheme(options: LocateOptions, names: Sequence[str] | None) -> LocateOptions:
    """Add the schemes that `names` gives as templates and landmark files, in turn. Each template's unit is its own."""
    if not names:
        return options
    from canthus.api.scheme import Scheme

    with working("Locating the scheme's templates"):
        schemes = [
            Scheme(template, marks, corrections=options.corrections, model=options.bundle)
            for template, marks in zip(names[::2], names[1::2], strict=True)
        ]
    return replace(options, scheme=Scheme.average(schemes))


def corrections_folder(given: Path | None, scans: Sequence[Path], results: Path | None = None) -> Path:
    """A batch with a results folder may begin a new one. To any other command, a folder that is not there is a slip."""
    from canthus.corrections.store import usual_folder

    if given and not (results or given.is_dir()):
        raise UsageError(f"{given}: there is no such folder of corrections")
    return given or usual_folder(scans, results)


def located_face(path: Path, options: LocateOptions, output: Sequence[Path] | None) -> Face:
    """Read and locate one scan. If it has no face, the reports that were asked for say so."""
    from canthus.cli.outputs import reporting_no_face

    with reporting_no_face(output, str(path)), working("Reading"):
        options.search()  # so that a wrong option or model is refused before a long read
        scan = options.read(path)
    with reporting_no_face(output, str(path), scan), working("Locating"):
        return options.locate(scan)
