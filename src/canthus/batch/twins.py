"""`canthus.cohort` and `canthus.measure_many`"""

from collections.abc import Sequence
from pathlib import Path

from canthus.api.measure import as_protocol
from canthus.api.options import LocateOptions
from canthus.api.scheme import Scheme
from canthus.api.sources import FilePath, as_paths
from canthus.batch.measuring import MeasuredBatch, measure_entries
from canthus.batch.pooling import Alignment, Cohort, pool_entries
from canthus.batch.run import located
from canthus.io.folders import find_scans
from canthus.model.loading import load_bundle
from canthus.units import Units


def cohort(
    scans: FilePath | Sequence[FilePath],
    units: Units = "auto",
    *,
    alignment: Alignment = "procrustes",
    scheme: Scheme | None = None,
    results: FilePath | None = None,
    corrections: FilePath | None = None,
    jobs: int | None = None,
    model: FilePath | None = None,
) -> Cohort:
    """Locate many scans, and pool their fitted surfaces.

    Args:
        scans: Files, or folders of them.
        units: As for `locate`.
        alignment: "procrustes" removes pose and size, "rigid" pose alone, and "none" keeps each scan's own axes.
        scheme: Your own landmarks, which are pooled too.
        results: A folder in which to keep each scan's result.
        corrections: As for `locate`. With `results` it is by default the folder that the command would take.
        jobs: How many scans to work on at once.
        model: A bundle's folder.
    """
    options = LocateOptions(units, model=_path(model), scheme=scheme, corrections=_path(corrections))
    with located(find_scans(as_paths(scans)).scans, _path(results), options, jobs) as entries:
        return pool_entries(entries, load_bundle(model).face_model, alignment, options.scheme_names)


def measure_many(
    scans: FilePath | Sequence[FilePath],
    units: Units = "auto",
    *,
    definitions: FilePath | Sequence[FilePath] = (),
    norms: FilePath | None = None,
    scheme: Scheme | None = None,
    results: FilePath | None = None,
    corrections: FilePath | None = None,
    jobs: int | None = None,
    model: FilePath | None = None,
) -> MeasuredBatch:
    """As `measure`, for many scans. The other arguments are as for `cohort`."""
    options = LocateOptions(units, model=_path(model), scheme=scheme, corrections=_path(corrections))
    bundle = load_bundle(model)
    protocol = as_protocol(definitions, norms, options.names(bundle))
    with located(find_scans(as_paths(scans)).scans, _path(results), options, jobs) as entries:
        return measure_entries(entries, bundle.face_model, protocol)


def _path(path: FilePath | None) -> Path | None:
    return Path(path) if path else None
