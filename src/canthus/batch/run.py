"""Run a batch through joblib, so that `joblib.parallel_config` can carry it to Dask or Ray."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from joblib import delayed

from canthus.api.options import LocateOptions
from canthus.batch.entry import Entry
from canthus.batch.store import Store
from canthus.detection.bundle.loading import Bundle, load_bundle
from canthus.detection.bundle.runtime import Device
from canthus.errors import CanthusError, NoFaceError, one_line
from canthus.report.picture import front_and_side, png_bytes
from canthus.report.results import face_fields, surface_ply
from canthus.report.sheet import THUMBNAIL_PIXELS
from canthus.report.views import View, face_view, faceless_view
from canthus.system.version import __version__
from canthus.system.workers import parallel
from canthus.units import stated_mm_per_unit


@lru_cache(maxsize=1)
def _bundle(folder: Path | None, device: Device, _sha256: str) -> Bundle:
    """Once for each worker. The hash is in the key because a worker can outlive a retrained bundle."""
    return load_bundle(folder, device)


def _thumbnail(view: View) -> bytes:
    return png_bytes(front_and_side(view, THUMBNAIL_PIXELS))


def _outcome(path: Path, options: LocateOptions, weights_sha256: str) -> Entry:
    scan = None
    try:
        try:
            scan = options.read(path)
            face = options.locate(scan, _bundle(options.model, options.device, weights_sha256))
        except NoFaceError as error:
            mm_per_unit = stated_mm_per_unit(options.units) or (scan and scan.mm_per_unit)
            known = {"mm_per_unit": mm_per_unit, "space": scan and scan.space} if mm_per_unit else {}
            return Entry(str(path), "no face", [str(error)], known, _thumbnail(faceless_view(scan)) if scan else b"")
        fields, thumbnail, surface = face_fields(face), _thumbnail(face_view(face)), surface_ply(face)
        return Entry(str(path), "check" if face.notes else "ok", face.notes, fields, thumbnail, surface=surface)
    except CanthusError as error:
        return Entry(str(path), "unreadable", [str(error)])
    except Exception as error:  # one bad file must never stop the rest
        return Entry(str(path), "unreadable", [f"{path}: {type(error).__name__}: {one_line(error)}"])


def _fingerprint(path: Path, options: LocateOptions, weights_sha256: str) -> str:
    """Changes with the scan's files, the options, the model or the package."""
    stamps = []
    for file in sorted(path.rglob("*")) if path.is_dir() else options.files_of(path):
        with suppress(OSError):
            stamps.append((file.name, file.stat().st_size, file.stat().st_mtime_ns))
    return hashlib.sha256(os.fsencode(repr((stamps, options, weights_sha256, __version__)))).hexdigest()


def locate_many(
    scans: Sequence[Path],
    results: Path,
    options: LocateOptions | None = None,
    jobs: int | None = None,
    advance: Callable[[], object] = lambda: None,
) -> list[Entry]:
    """Locate each scan that has no current result in the folder `results`, and return all, in their order."""
    options = options or LocateOptions()
    weights_sha256, store = load_bundle(options.model, options.device).sha256, Store(results)
    pending = {}
    for path in scans:
        if store.is_current(path, fingerprint := _fingerprint(path, options, weights_sha256)):
            advance()
        else:
            pending[str(path)] = fingerprint
    calls = (delayed(_outcome)(Path(name), options, weights_sha256) for name in pending)
    for entry in parallel(jobs, return_as="generator_unordered", batch_size=1)(calls):
        store.save(Path(entry.scan), entry, pending[entry.scan])
        advance()
    return [store.load(path) for path in scans]
