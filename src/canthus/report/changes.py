"""A change between two scans as rows, JSON and a report."""

from collections.abc import Sequence
from typing import Any

from canthus.analysis.change import Change, RegionChange
from canthus.io.frame_fields import frame_fields
from canthus.io.text import csv_text
from canthus.report.maps import SurfaceMap
from canthus.report.measurements import measurement_fields, measurement_rows, rounded
from canthus.report.reports import Report
from canthus.report.results import registration_figures
from canthus.report.views import registration_views

KIND = "canthus-change"

_AXES = ("left", "up", "forward")


def change_map(change: Change, range_mm: float | None) -> SurfaceMap:
    return SurfaceMap(change.shapes[0], change.before.model.surface.triangles, change.heights_mm, range_mm)


def change_fields(change: Change, regions: Sequence[str]) -> dict[str, Any]:
    """The regions and the displacements are null unless the superimposition is trusted or forced."""
    fields = {
        "before": {"scan": change.before.scan.name, **frame_fields(change.before.frame)},
        "after": {"scan": change.after.scan.name, **frame_fields(change.after.frame)},
        "weights_sha256": change.before.bundle.sha256,
        "trusted": change.trusted,
        "reasons": change.reasons,
        "notes": change.notes,
        "include": list(change.registration.request.include),
        "exclude": list(change.registration.request.exclude),
        "same_person": change.registration.same_person,
        "before_from_after": change.matrix.tolist(),
        "measurements": measurement_fields(change.measurements),
        "regions": None,
        "displacements": None,
    }
    if change.is_usable:
        fields["regions"] = {
            name: dict(zip(RegionChange._fields, map(rounded, change.region(name)), strict=True)) for name in regions
        }
        fields["displacements"] = {
            name: {f"{axis}_mm": rounded(mm) for axis, mm in zip(_AXES, each.move_mm.tolist(), strict=True)}
            | {"radius95_mm": rounded(each.radius95_mm), "observed": each.observed}
            for name, each in change.displacements.items()
        }
    return fields


def change_csv(pairs: Sequence[dict[str, Any]]) -> str:
    """Lay out `change_fields` with a row for each figure of each pair, as R likes it. A guess is left empty."""
    rows: list[Sequence[str | float | bool | None]] = [
        ["before", "after", "trusted", "of", "quantity", "value", "margin95", "notes"]
    ]
    for fields in pairs:
        figures: list[tuple[str, str, float | None, float | None]] = []
        for name, region in (fields.get("regions") or {}).items():
            figures += [
                (name, "volume_ml", region["volume_ml"], region["volume_margin95_ml"]),
                (name, "mean_mm", region["mean_mm"], region["mean_margin95_mm"]),
                *((name, quantity, region[quantity], None) for quantity in ("largest_mm", "shown_share")),
            ]
        for name, each in (fields.get("displacements") or {}).items():
            shown = each if each["observed"] else {}
            figures += [(name, f"{axis}_mm", shown.get(f"{axis}_mm"), shown.get("radius95_mm")) for axis in _AXES]
        for name, each in fields.get("measurements", {}).items():
            known = (
                (rounded(each["value"]), rounded(each["margin95"])) if each["status"] == "observed" else (None, None)
            )
            figures.append((name, f"change_{each['unit']}", *known))
        pair = fields["before"]["scan"], fields["after"]["scan"], fields["trusted"]
        notes = " ".join([*fields["reasons"], *fields["notes"]])
        rows += [(*pair, *figure, notes) for figure in figures or [("", "", None, None)]]
    return csv_text(rows)


def region_rows(change: Change, regions: Sequence[str]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [
        ("Region", "Volume, ml", "95 % margin", "Mean, mm", "95 % margin", "Largest, mm", "On both scans")
    ]
    for name, each in zip(regions, map(change.region, regions), strict=True):
        figures = [f"{each.volume_ml:+z.2f}", f"{each.volume_margin95_ml:.2f}", f"{each.mean_mm:+z.2f}"]
        figures += [f"{each.mean_margin95_mm:.2f}", f"{each.largest_mm:+z.1f}"]
        rows.append((name, *(figures if each.shown_share else [""] * len(figures)), f"{100 * each.shown_share:.0f} %"))
    return rows


def _displacement_rows(change: Change) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [("Landmark", *(f"{axis.capitalize()}, mm" for axis in _AXES), "95 % radius, mm")]
    for name, each in change.displacements.items():
        if each.observed:
            rows.append(
                (name, *(f"{mm:+z.1f}" for mm in each.move_mm), f"{each.radius95_mm:.1f}" if each.radius95_mm else "")
            )
    return rows


def change_verdict(change: Change) -> str:
    request = change.registration.request
    without = f", without {', '.join(request.exclude)}" if request.exclude else ""
    vouched = "; one person by your word" if request.same_person else ""
    verdict = "Trusted" if change.trusted else "Not trusted"
    return f"{verdict}: superimposed on {', '.join(request.include)}{without}{vouched}"


def change_report(change: Change, regions: Sequence[str], range_mm: float | None) -> Report:
    tables = [measurement_rows(change.measurements, "Change", "+")]
    views = registration_views(change.registration)[1:2]
    if change.is_usable:
        tables = [region_rows(change, regions), *tables, _displacement_rows(change)]
        views = [change_map(change, range_mm).view("Change of the skin")]
    return Report(
        title=f"From {change.before.scan.name} to {change.after.scan.name}",
        verdict=change_verdict(change),
        is_good=change.trusted and not change.notes,
        notes=[*change.reasons, *change.notes],
        figures=[] if change.trusted else registration_figures(change.registration),
        tables=tables,
        pictures_tables=True,
        views=views,
    )
