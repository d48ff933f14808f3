"""The public functions of batches. Each takes its scans, their units, its own options, and then `BatchOptions`."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from canthus.analysis.change import REPORTED_REGIONS
from canthus.api.measure import as_protocol
from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.api.read import ReadOptions, read
from canthus.api.scheme import Scheme
from canthus.api.sources import FilePath, Model, Source, as_paths, files_among
from canthus.batch.compared import ComparedBatch
from canthus.batch.comparing import CompareOptions, compare_pairs, pairs_by_name
from canthus.batch.located import LocatedBatch
from canthus.batch.measuring import MeasuredBatch, measure_batch
from canthus.batch.pooling import Alignment, Cohort, check_alignment, pool_batch
from canthus.batch.run import located
from canthus.corrections.identity import require_origin
from canthus.detection.locate import Method
from canthus.errors import UsageError
from canthus.io.folders import find_scans, is_one_dicom_study
from canthus.model.loading import Bundle
from canthus.scan import Scan
from canthus.units import Units

Scans = FilePath | Iterable[Source] | Mapping[str, Source]
"""A file or a folder; several of those, or scans in memory; or scans in memory by their names."""

_log = logging.getLogger(__name__)


class BatchOptions(ReadOptions, total=False):
    """The keywords that every batch function takes, beside those of `read`.

    Attributes:
        scheme: Your own landmarks, which are then given too.
        results: A folder that keeps each scan's result. A run that is given it again redoes only what has changed.
        corrections: As for `locate`. With `results`, it is by default the folder that the command would take.
        jobs: How many scans to work on at once, as for joblib.
        model: A bundle, or its folder. Each process loads it once.
        on_progress: A function to call with no arguments as each scan or pair is done.
    """

    scheme: Scheme | None
    results: FilePath | None
    corrections: FilePath | None
    jobs: int | None
    model: Model
    on_progress: Callable[[], object]


class _Run(NamedTuple):
    locating: LocateOptions
    results: Path | None
    jobs: int | None
    advance: Callable[[], object]

    def locate(self, scans: Scans) -> LocatedBatch:
        return located(_listed(scans, self.locating), self.results, self.locating, self.jobs, self.advance)


def locate_many(
    scans: Scans, units: Units = "auto", *, method: Method = "fit", **options: Unpack[BatchOptions]
) -> LocatedBatch:
    """Find the landmarks of many scans. A bad scan gets its row, and the rest go on.

    Args:
        scans: A file or a folder, a list of those or of anything else that `locate` takes, or a dictionary of scans
            in memory by their names.
        units: As for `locate`.
        method: As for `locate`.
        options: See `BatchOptions`.

    Returns:
        A row for each scan, in the order given.

    Examples:
        >>> batch = canthus.locate_many("scans", results="study-scans")
        >>> [row.status for row in batch]
        ['ok', 'ok']
        >>> written = batch.save("study.csv", "study.tps")
    """
    run = _run_of(units, options)
    return run._replace(locating=replace(run.locating, method=method)).locate(scans)


def measure_many(
    scans: Scans,
    units: Units = "auto",
    *,
    definitions: FilePath | Sequence[FilePath] = (),
    norms: FilePath | None = None,
    **options: Unpack[BatchOptions],
) -> MeasuredBatch:
    """Measure many scans.

    Args:
        scans: As for `locate_many`.
        units: As for `locate`.
        definitions: As for `measure`.
        norms: As for `measure`.
        options: See `BatchOptions`.

    Returns:
        A row for each scan, and the measurements of each that has a face.

    Examples:
        >>> batch = canthus.measure_many("scans")
        >>> [each["nasal_width"].unit for each in batch.measured.values()]
        ['mm', 'mm']
    """
    run = _run_of(units, options)
    protocol = as_protocol(definitions, norms, run.locating.landmark_names)
    batch = measure_batch(run.locate(scans), run.locating.bundle.face_model, protocol)
    return replace(batch, input_files=batch.input_files + files_among(definitions, norms))


def cohort(
    scans: Scans, units: Units = "auto", *, alignment: Alignment = "procrustes", **options: Unpack[BatchOptions]
) -> Cohort:
    """Locate many scans, and pool their fitted surfaces as corresponding points.

    Args:
        scans: As for `locate_many`.
        units: As for `locate`.
        alignment: "procrustes" removes pose and size, "rigid" pose alone, and "none" keeps each scan's own axes.
        options: See `BatchOptions`.

    Returns:
        The (N, V, 3) points of the N faces that were found, and their mean.

    Raises:
        NoFaceError: None of the scans holds a face.

    Examples:
        >>> canthus.cohort("scans").points_mm.shape
        (2, 8662, 3)
    """
    check_alignment(alignment)
    run = _run_of(units, options)
    return pool_batch(run.locate(scans), run.locating.bundle.face_model, alignment)


def compare_many(
    pairs: Iterable[tuple[Source, Source]] | Mapping[str, tuple[Source, Source]],
    units: Units = "auto",
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    regions: Sequence[str] = REPORTED_REGIONS,
    tolerance_mm: float | None = None,
    same_person: bool = False,
    force: bool = False,
    definitions: FilePath | Sequence[FilePath] = (),
    range_mm: float | None = None,
    **options: Unpack[BatchOptions],
) -> ComparedBatch:
    """Compare many people's scans before and after. A bad pair gets its row, and the rest go on.

    Args:
        pairs: Each a scan before and one after, or two folders whose scans are paired by name. Scans in memory may
            come as a dictionary of pairs by their names.
        units: As for `compare`.
        include: As for `compare`.
        exclude: As for `compare`.
        regions: Those whose change is given.
        tolerance_mm: As for `compare`.
        same_person: As for `compare`.
        force: As for `compare`.
        definitions: As for `compare`.
        range_mm: How far the colours of the contact sheet's maps span each way; by default 5.
        options: See `BatchOptions`.

    Returns:
        A row for each pair, in the order given.

    Examples:
        >>> (row,) = canthus.compare_many([("before.ply", "after.ply")], regions=["chin"])
        >>> row.status, row.fields["regions"]["chin"]["volume_ml"] > 1
        ('trusted', True)
    """
    run = _run_of(units, options)
    comparing = CompareOptions(
        locating=run.locating,
        include=tuple(include),
        exclude=tuple(exclude),
        regions=tuple(regions),
        definitions=tuple(as_paths(definitions)),
        force=force,
        range_mm=range_mm,
        tolerance_mm=tolerance_mm,
        same_person=same_person,
    )
    named = pairs.items() if isinstance(pairs, Mapping) else ((f"pair {n}", pair) for n, pair in enumerate(pairs, 1))
    listed = [pair for name, (before, after) in named for pair in _paired(name, before, after, run.locating)]
    return compare_pairs(listed, comparing, run.results, run.jobs, run.advance)


def _run_of(units: Units, options: BatchOptions) -> _Run:
    if unknown := options.keys() - BatchOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    model, results, corrections = options.get("model"), options.get("results"), options.get("corrections")
    intrinsics = options.get("intrinsics")
    locating = LocateOptions(
        units,
        series=options.get("series"),
        intrinsics=Path(intrinsics) if isinstance(intrinsics, str | os.PathLike) else intrinsics,
        depth_scale_mm=options.get("depth_scale_mm"),
        skin_level=options.get("skin_level"),
        model=model.folder if isinstance(model, Bundle) else Path(model) if model else None,
        device=model.device if isinstance(model, Bundle) else "cpu",
        scheme=options.get("scheme"),
        corrections=Path(corrections) if corrections else None,
    )
    return _Run(
        locating, Path(results) if results else None, options.get("jobs"), options.get("on_progress", lambda: None)
    )


def _listed(scans: Scans, options: LocateOptions) -> list[BatchScan]:
    if isinstance(scans, Mapping):
        return [_in_memory(name, source, options, is_users_name=True) for name, source in scans.items()]
    sources: list[Any] = [scans] if isinstance(scans, str | os.PathLike) else list(scans)
    if all(isinstance(source, str | os.PathLike) for source in sources):
        return list(_scans_at(as_paths(sources), options))
    listed = [_batch_scan(f"scan {number}", source, options) for number, source in enumerate(sources, 1)]
    if repeated := [name for name, count in Counter(map(name_of, listed)).items() if count > 1]:
        raise UsageError(f"two scans have the name {repeated[0]!r}; give a dictionary of them by their names")
    return listed


def _scans_at(paths: Sequence[Path], options: LocateOptions) -> list[Path]:
    listing = find_scans(paths, has_intrinsics=options.intrinsics is not None)
    for path, reason in listing.passed_over.items():
        _log.warning("%s: passed over, as %s", path, reason)
    return listing.scans


def _batch_scan(name: str, source: Source, options: LocateOptions) -> BatchScan:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    return _in_memory(name, source, options, is_users_name=False)


def _in_memory(name: str, source: Source, options: LocateOptions, *, is_users_name: bool) -> Scan:
    """A scan that was read from a file keeps that name, unless the user gives it another."""
    scan = read(source, **options.read_options)
    scan = replace(scan, name=name) if is_users_name or not scan.origin else scan
    if options.corrections:
        require_origin(scan)
    return scan


def _paired(name: str, before: Source, after: Source, options: LocateOptions) -> Sequence[tuple[BatchScan, BatchScan]]:
    first, second = _batch_scan(f"{name}, before", before, options), _batch_scan(f"{name}, after", after, options)
    if isinstance(first, Path) and isinstance(second, Path) and first.is_dir() and second.is_dir():
        befores, afters = _scans_at([first], options), _scans_at([second], options)
        if not (is_one_dicom_study(befores) and is_one_dicom_study(afters)):
            return pairs_by_name(first, befores, second, afters)
    return [(first, second)]
