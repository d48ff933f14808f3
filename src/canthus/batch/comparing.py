"""Compare many people's scans before and after, and keep each pair's result so that a run can resume."""

import logging
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from canthus.analysis.change import REPORTED_REGIONS, Change
from canthus.api.compare import compare
from canthus.api.measure import as_protocol
from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.api.sources import files_among
from canthus.batch.compared import Compared, ComparedBatch, Status
from canthus.batch.kept_pairs import KeptPair, Pair
from canthus.batch.results import using_results
from canthus.batch.run import Advance, corrections_for
from canthus.errors import CanthusError, InputError, NoFaceError, fault_message
from canthus.io.formats import suffix_of
from canthus.registration.regions import check_regions
from canthus.registration.request import Request
from canthus.report.changes import change_fields, change_map, change_verdict
from canthus.report.sheet import thumbnail_of
from canthus.system.files import change_stamps
from canthus.system.workers import each_result

_SHEET_RANGE_MM = 5.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """The arguments of `canthus.compare_many`."""

    locating: LocateOptions
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    regions: Sequence[str] = REPORTED_REGIONS
    definitions: Sequence[Path] = ()
    force: bool = False
    range_mm: float | None = None
    tolerance_mm: float | None = None
    same_person: bool = False

    def check(self) -> None:
        """Raise the errors that would otherwise be every pair's."""
        model, scheme = self.locating.bundle.face_model, self.locating.scheme
        landmarks_mm = dict(zip(model.landmark_names, model.mean_landmarks, strict=True))
        if scheme:
            landmarks_mm |= dict(zip(scheme.names, scheme.points.on_mean_mm, strict=True))
        check_regions([*self.include, *self.exclude, *self.regions], landmarks_mm)
        as_protocol(self.definitions, None, list(landmarks_mm))
        Request(tolerance_mm=self.tolerance_mm)

    def compare(self, before: BatchScan, after: BatchScan) -> Change:
        locating, scans = self.locating, [self.locating.read(before), self.locating.read(after)]
        return compare(
            scans[0],
            scans[1],
            locating.units,
            include=self.include,
            exclude=self.exclude,
            tolerance_mm=self.tolerance_mm,
            same_person=self.same_person,
            force=self.force,
            definitions=self.definitions,
            scheme=locating.scheme,
            corrections=locating.corrections if any(scan.origin for scan in scans) else None,
            model=locating.bundle,
        )


def pairs_by_name(
    before: Path, befores: Sequence[Path], after: Path, afters: Sequence[Path]
) -> list[tuple[Path, Path]]:
    """Pair the scans that lie at the same place in the two folders, whatever their formats.

    A scan with no partner is paired with the file that is missing, so that its row says so.
    """
    firsts, seconds = _by_name(before, befores), _by_name(after, afters)
    firsts |= {name: before / scan.relative_to(after) for name, scan in seconds.items() if name not in firsts}
    return [(scan, seconds.get(name) or after / scan.relative_to(before)) for name, scan in firsts.items()]


def _by_name(folder: Path, scans: Sequence[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for scan in scans:
        name = scan.relative_to(folder).as_posix()
        name = name if scan.is_dir() else name[: -len(suffix_of(scan)) or None]
        if named.setdefault(name, scan) != scan:
            raise InputError(f"{scan}: has the same name as {named[name]}, so its partner is unclear")
    return named


def compare_pairs(
    pairs: Sequence[Pair],
    options: CompareOptions,
    results: Path | None,
    jobs: int | None,
    advance: Advance,
) -> ComparedBatch:
    """Compare each pair that has no current result in the folder `results`, and return all, in their order."""
    options.check()
    scans, kept = [scan for pair in pairs for scan in pair], []
    with using_results(results) if results else nullcontext():
        if results:
            store = corrections_for(scans, results, options.locating)
            options = replace(options, locating=replace(options.locating, corrections=store.folder))
            settings = options, change_stamps(options.definitions)
            kept = [KeptPair.of(pair, results, options.locating, settings, store) for pair in pairs]
        rows = {number: row for number, each in enumerate(kept) if (row := each.read())}
        for row in rows.values():
            _log.info("%s: its result is up to date", row.lines[0])
            advance()
        pending = [(number, *pair, options) for number, pair in enumerate(pairs) if number not in rows]
        for number, row in each_result(_numbered, pending, jobs):
            rows[number] = row
            if kept:
                kept[number].write(row)
            advance()
    return ComparedBatch(
        pairs=[rows[number] for number in range(len(pairs))],
        range_mm=options.range_mm or _SHEET_RANGE_MM,
        input_files=options.locating.input_files(scans) + files_among(*options.definitions),
        weights_sha256=options.locating.bundle.sha256,
    )


def _numbered(number: int, before: BatchScan, after: BatchScan, options: CompareOptions) -> tuple[int, Compared]:
    return number, _compared(before, after, options)


def _compared(before: BatchScan, after: BatchScan, options: CompareOptions) -> Compared:
    try:
        change = options.compare(before, after)
        fields = change_fields(change, options.regions)
    except CanthusError as error:
        return _not_compared(before, after, "no face" if isinstance(error, NoFaceError) else "unreadable", str(error))
    except Exception as error:  # one pair must never stop the rest
        failed = _not_compared(before, after, "failed", fault_message(name_of(before), error))
        return failed._replace(fields=failed.fields | {"traceback": traceback.format_exc()})
    lines = [name_of(before), change_verdict(change), *change.reasons, *change.notes]
    if not change.is_usable:
        return Compared("not trusted", fields, lines)
    volumes = (f"{name} {each['volume_ml']:+z.1f}" for name, each in fields["regions"].items() if each["shown_share"])
    thumbnail = thumbnail_of(change_map(change, options.range_mm or _SHEET_RANGE_MM).view(""))
    return Compared(
        "trusted" if change.trusted else "not trusted", fields, [*lines, f"ml: {', '.join(volumes)}"], thumbnail
    )


def _not_compared(before: BatchScan, after: BatchScan, status: Status, reason: str) -> Compared:
    fields = {"before": {"scan": name_of(before)}, "after": {"scan": name_of(after)}, "trusted": False}
    return Compared(status, fields | {"reasons": [reason], "notes": []}, [name_of(before), reason])
