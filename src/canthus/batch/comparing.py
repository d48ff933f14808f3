"""Compare many people's scans before and after, paired by name."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from joblib import delayed

from canthus.analysis.change import REPORTED_REGIONS, Change
from canthus.api.compare import compare
from canthus.api.measure import as_protocol
from canthus.api.options import LocateOptions
from canthus.errors import CanthusError, InputError, NoFaceError, fault_message
from canthus.io.documents import document_text
from canthus.io.formats import suffix_of
from canthus.io.text import one_line_text
from canthus.model.loading import load_bundle
from canthus.registration.regions import check_regions
from canthus.registration.request import Request
from canthus.report.changes import KIND, change_csv, change_fields, change_map, change_verdict
from canthus.report.provenance import Provenance
from canthus.report.sheet import Card, sheet_bytes, thumbnail_of
from canthus.system.workers import parallel

Status = Literal["failed", "unreadable", "no face", "not trusted", "trusted"]

SUFFIXES = (".csv", ".json", ".html", ".png")
_SHEET_RANGE_MM = 5.0  # one for all, so that the cards compare


@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """See `canthus.compare`."""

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
        model, scheme = load_bundle(self.locating.model, self.locating.device).face_model, self.locating.scheme
        landmarks_mm = dict(zip(model.landmark_names, model.mean_landmarks, strict=True))
        if scheme:
            landmarks_mm |= dict(zip(scheme.names, scheme.points.on_mean_mm, strict=True))
        check_regions([*self.include, *self.exclude, *self.regions], landmarks_mm)
        as_protocol(self.definitions, None, list(landmarks_mm))
        Request(tolerance_mm=self.tolerance_mm)

    def compare(self, before: Path, after: Path) -> Change:
        locating = self.locating
        return compare(
            locating.read(before),
            locating.read(after),
            locating.units,
            include=self.include,
            exclude=self.exclude,
            tolerance_mm=self.tolerance_mm,
            same_person=self.same_person,
            force=self.force,
            definitions=self.definitions,
            scheme=locating.scheme,
            corrections=locating.corrections,
            model=load_bundle(locating.model, locating.device),
        )


class Compared(NamedTuple):
    status: Status
    fields: dict[str, Any]
    """As in the JSON."""
    lines: list[str]
    thumbnail: bytes = b""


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


def compare_many(
    pairs: Sequence[tuple[Path, Path]],
    options: CompareOptions | None = None,
    jobs: int | None = None,
    advance: Callable[[], object] = lambda: None,
) -> list[Compared]:
    """In the order of the pairs, each a scan before and one after. A bad pair gets its row, and the rest go on."""
    options, results = options or CompareOptions(locating=LocateOptions()), []
    options.check()
    for result in parallel(jobs, return_as="generator", batch_size=1)(
        delayed(_compared)(*pair, options) for pair in pairs
    ):
        results.append(result)
        advance()
    return results


def _compared(before: Path, after: Path, options: CompareOptions) -> Compared:
    try:
        change = options.compare(before, after)
        fields = change_fields(change, options.regions)
    except CanthusError as error:
        return _not_compared(before, after, "no face" if isinstance(error, NoFaceError) else "unreadable", str(error))
    except Exception as error:  # one pair must never stop the rest
        failed = _not_compared(before, after, "failed", fault_message(before, error))
        return failed._replace(fields=failed.fields | {"traceback": traceback.format_exc()})
    lines = [str(before), change_verdict(change), *change.reasons, *change.notes]
    if not change.is_usable:
        return Compared("not trusted", fields, lines)
    volumes = (f"{name} {each['volume_ml']:+z.1f}" for name, each in fields["regions"].items() if each["shown_share"])
    thumbnail = thumbnail_of(change_map(change, options.range_mm or _SHEET_RANGE_MM).view(""))
    return Compared(
        "trusted" if change.trusted else "not trusted", fields, [*lines, f"ml: {', '.join(volumes)}"], thumbnail
    )


def _not_compared(before: Path, after: Path, status: Status, reason: str) -> Compared:
    fields = {"before": {"scan": str(before)}, "after": {"scan": str(after)}, "trusted": False}
    return Compared(status, fields | {"reasons": [reason], "notes": []}, [str(before), reason])


def compared_bytes(
    results: Sequence[Compared], suffix: str, provenance: Provenance, range_mm: float | None = None
) -> bytes:
    if suffix == ".csv":
        return change_csv([result.fields for result in results]).encode()
    if suffix == ".json":
        return document_text(f"{KIND}-batch", {"pairs": [result.fields for result in results]}).encode()
    cards = [
        Card(
            list(map(one_line_text, result.lines)),
            result.status != "trusted" or bool(result.fields["notes"]),
            partial(bytes, result.thumbnail),
        )
        for result in results
    ]
    legend = (
        f"Red has moved outward, and blue inward, by up to {range_mm or _SHEET_RANGE_MM:g} mm. Olive is not on both."
    )
    return sheet_bytes(sorted(cards, key=lambda card: not card.is_doubtful), suffix, provenance, legend)
