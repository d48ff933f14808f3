"""Run a batch through joblib, so that `joblib.parallel_config` can carry it to Dask or Ray."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import delayed

from canthus.api.options import LocateOptions
from canthus.batch.entry import Entry
from canthus.batch.results import slots_of, using_results
from canthus.batch.slot import Slot
from canthus.batch.work import work_on
from canthus.corrections.store import FOLDER_NAME, CorrectionStore, usual_folder
from canthus.errors import UsageError
from canthus.model.loading import Bundle, load_bundle
from canthus.system.workers import parallel

Advance = Callable[[], object]


def locate_many(
    scans: Sequence[Path],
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
    bundle, store = _bundle_for(scans, options), CorrectionStore(options.corrections or usual_folder(scans, results))
    with using_results(results):
        store.follow(results)
        slots = slots_of(scans, results, options)
        for slot in _bring_up_to_date(slots, store, options, bundle, jobs, advance):
            slot.reissue_point_list(store)
        return [slots[str(scan)].entry(options.names(bundle)) for scan in scans]


@contextmanager
def located(
    scans: Sequence[Path],
    results: Path | None,
    options: LocateOptions,
    jobs: int | None,
    advance: Advance = lambda: None,
) -> Iterator[list[Entry]]:
    """As `locate_many`. With no results folder, the entries' files last for this block."""
    if results:
        yield locate_many(scans, results, options, jobs, advance)
        return
    bundle = _bundle_for(scans, options)
    with TemporaryDirectory() as scratch:
        slots = slots_of(scans, Path(scratch), options)
        store = CorrectionStore(options.corrections or Path(scratch, FOLDER_NAME))
        list(_bring_up_to_date(slots, store, options, bundle, jobs, advance))
        yield [slots[str(scan)].entry(options.names(bundle)) for scan in scans]


def _bundle_for(scans: Sequence[Path], options: LocateOptions) -> Bundle:
    """It also raises the errors that would otherwise be every scan's."""
    if options.known_distance and len(scans) > 1:
        raise UsageError("a known distance belongs to one person; locate such scans one at a time")
    return options.search(load_bundle(options.model, options.device)).bundle


def _bring_up_to_date(
    slots: dict[str, Slot],
    store: CorrectionStore,
    options: LocateOptions,
    bundle: Bundle,
    jobs: int | None,
    advance: Advance,
) -> Iterator[Slot]:
    """Yield each slot once its result is current."""
    current = []

    def pending() -> Iterator[Slot]:  # joblib draws on this as workers come free, so scans are hashed as the run goes
        for slot in slots.values():
            slot.begin(store, bundle.sha256)
            if slot.is_current:
                current.append(slot)
                advance()
            else:
                yield slot

    calls = (delayed(work_on)(slot.scan, options, bundle.sha256, slot.changed_points) for slot in pending())
    for outcome in parallel(jobs, return_as="generator_unordered", batch_size=1)(calls):
        (slot := slots[outcome.automatic.scan]).finish(outcome)
        yield slot
        advance()
    yield from current
