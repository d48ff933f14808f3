"""Locate a batch through joblib, so that `joblib.parallel_config` can carry it to Dask or Ray."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.batch.entry import Entry
from canthus.batch.located import LocatedBatch
from canthus.batch.results import slots_of, using_results
from canthus.batch.slot import Slot, State
from canthus.batch.work import work_on
from canthus.corrections.store import FOLDER_NAME, CorrectionStore, usual_folder
from canthus.errors import UsageError
from canthus.system.files import Scratch
from canthus.system.workers import each_result

Advance = Callable[[], object]

_log = logging.getLogger(__name__)


def locate_many(
    scans: Sequence[BatchScan],
    results: Path,
    options: LocateOptions | None = None,
    jobs: int | None = None,
    advance: Advance = lambda: None,
) -> list[Entry]:
    """Locate each scan that has no current result in the folder `results`, and return all, in their order.

    Unless the options name a folder of corrections, the one that the command would take is used.

    Raises:
        OutputError: The folder cannot be written, holds other files, or is in use by another run.
    """
    options = options or LocateOptions()
    _check(scans, options)
    store = corrections_for(scans, results, options)
    with using_results(results):
        store.follow(results)
        slots = slots_of(scans, results, options)
        for slot in _bring_up_to_date(slots, store, options, jobs, advance):
            slot.reissue_point_list(store)
        return _entries(scans, slots, options)


def located(
    scans: Sequence[BatchScan],
    results: Path | None,
    options: LocateOptions,
    jobs: int | None,
    advance: Advance = lambda: None,
) -> LocatedBatch:
    """Locate a batch as `locate_many` does, or with no results folder, in a private one that goes with the batch."""
    scratch = None
    if results:
        entries = locate_many(scans, results, options, jobs, advance)
    else:
        _check(scans, options)
        scratch = Scratch()
        slots = slots_of(scans, scratch.path, options)
        store = CorrectionStore(options.corrections or scratch.path / FOLDER_NAME)
        list(_bring_up_to_date(slots, store, options, jobs, advance))
        entries = _entries(scans, slots, options)
    return LocatedBatch(
        entries=entries,
        scheme_names=options.scheme_names,
        results=results,
        jobs=jobs,
        scratch=scratch,
        input_files=options.input_files(scans),
        weights_sha256=options.bundle.sha256,
    )


def corrections_for(scans: Sequence[BatchScan], results: Path, options: LocateOptions) -> CorrectionStore:
    """Return the store that the options name, or else the one that the command would take."""
    files = [scan for scan in scans if isinstance(scan, Path)]
    return CorrectionStore(options.corrections or usual_folder(files, results))


def _check(scans: Sequence[BatchScan], options: LocateOptions) -> None:
    """Raise the errors that would otherwise be every scan's."""
    if options.known_distance and len(scans) > 1:
        raise UsageError("a known distance belongs to one person; locate such scans one at a time")
    options.search()


def _entries(scans: Sequence[BatchScan], slots: dict[str, Slot], options: LocateOptions) -> list[Entry]:
    names = options.landmark_names
    return [slots[name_of(scan)].entry(names) for scan in scans]


def _bring_up_to_date(
    slots: dict[str, Slot], store: CorrectionStore, options: LocateOptions, jobs: int | None, advance: Advance
) -> Iterator[Slot]:
    """Yield each slot once its result is current."""
    current, weights_sha256 = [], options.bundle.sha256

    def pending() -> Iterator[Slot]:  # joblib draws on this as workers come free, so scans are hashed as the run goes
        for slot in slots.values():
            slot.begin(store, weights_sha256)
            state = slot.state
            _log.info("%s: %s", slot.name, state.value)
            if state is State.CURRENT:
                current.append(slot)
                advance()
            else:
                yield slot

    for outcome in each_result(work_on, ((slot.scan, options, slot.changed_points) for slot in pending()), jobs):
        (slot := slots[outcome.automatic.scan]).finish(outcome)
        yield slot
        advance()
    yield from current
