"""Make a slot's point list that of the scan which now has its name. The user's file is never lost, at most renamed."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.corrections.correction import Correction, readable_stem, shares_a_point
from canthus.corrections.on_face import was_made_on
from canthus.corrections.point_list import SUFFIX, Issue, PointList
from canthus.corrections.store import CorrectionStore
from canthus.detection.prepare import prepare
from canthus.detection.scale import unit_by_landmarks
from canthus.errors import InputError, NoFaceError
from canthus.landmarks import LandmarkSet
from canthus.system.files import writing
from canthus.system.threads import one_thread
from canthus.units import stated_mm_per_unit

SET_ASIDE = ".set-aside-"
_HASH_CHARACTERS = 12


def _set_aside_path(point_list: PointList, scan_sha256: str | None, number: int = 1) -> Path:
    label = (scan_sha256 or "unknown")[:_HASH_CHARACTERS] + (f"-{number}" if number > 1 else "")
    return point_list.folder / f"{point_list.stem}{SET_ASIDE}{label}{SUFFIX}"


def set_aside(point_list: PointList, scan_sha256: str | None) -> str:
    """Rename the list of this scan, and return its new name."""
    paths = (_set_aside_path(point_list, scan_sha256, number) for number in count(1))
    with writing(point_list.path):
        return point_list.path.rename(next(path for path in paths if not path.exists())).name


def claim(
    point_list: PointList,
    scan: BatchScan,
    scan_sha256: str,
    earlier: LandmarkSet,
    options: LocateOptions,
    store: CorrectionStore,
    set_aside_names: set[str],
) -> None:
    """Make the list this scan's, and add any edit in it to the store.

    `earlier` is the folder's last automatic result, of which the list may be an edited copy. `set_aside_names` is kept
    up to date with the lists of other scans that had this name.
    """
    point_list.migrate()
    if kept_as := _clear_of_another_scan(point_list, scan_sha256, store):
        set_aside_names.add(kept_as)
    set_aside_names -= {name for name in set_aside_names if scan_sha256[:_HASH_CHARACTERS] in name}
    _take_back(point_list, Path(name_of(scan)), scan_sha256, store)
    has_no_record = point_list.sha256 and point_list.issue() is None
    if has_no_record and not _adopt(point_list, scan, scan_sha256, earlier, options):
        set_aside_names.add(set_aside(point_list, None))
    store.take_in(point_list)


def _take_back(point_list: PointList, scan: Path, scan_sha256: str, store: CorrectionStore) -> None:
    """Restore this scan's own list if it was set aside, since format 2 kept its correction nowhere else."""
    if (own := _set_aside_path(point_list, scan_sha256)).exists():
        with store.locked(), writing(own):
            if not (point_list.sha256 or store.find(scan_sha256, scan).saved_at):
                own.rename(point_list.path)


def _clear_of_another_scan(point_list: PointList, scan_sha256: str, store: CorrectionStore) -> str | None:
    """If the list is of a scan that has been replaced, put it out of the way. Return its name if it is kept."""
    if (issue := point_list.issue()) is None or (owner := issue.correction.scan_sha256) == scan_sha256:
        return None
    with store.locked():
        is_corrected, kept_as = issue.correction.changes_points or point_list.is_edited_since(issue), None
        with suppress(InputError):  # a damaged list is kept as it is
            store.take_in(point_list)
        if is_corrected and point_list.sha256:
            kept_as = set_aside(point_list, owner)
        point_list.remove()
    return kept_as


def _adopt(
    point_list: PointList, source: BatchScan, scan_sha256: str, earlier: LandmarkSet, options: LocateOptions
) -> bool:
    """Give a record to a list that has none, as in format 1, if it was made on this scan. Return whether it was."""
    bundle, scan = options.bundle, options.read(source)
    automatic = LandmarkSet.in_frame({}, scan.frame(stated_mm_per_unit(options.units)))
    with suppress(NoFaceError), one_thread():
        automatic = options.search().automatic(scan).landmark_set
    theirs = point_list.read(automatic.frame)
    original = next((marks for marks in (earlier, automatic) if shares_a_point(theirs, marks)), None)
    if theirs.landmarks and not shares_a_point(theirs, automatic):
        mm_per_unit = theirs.mm_per_unit or earlier.mm_per_unit or unit_by_landmarks(scan, theirs, bundle.face_model)
        if not (mm_per_unit and was_made_on(original or theirs, automatic, prepare(scan), mm_per_unit)):
            return False
    issue = Issue(
        correction=Correction(scan_sha256=scan_sha256, label=readable_stem(Path(scan.name))),
        listed=LandmarkSet.in_frame(original.landmarks if original else {}, automatic.frame),
        scheme_names=options.scheme_names,
    )
    point_list.record(issue)
    return True
