"""A face's measurements as rows, JSON and a report."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from canthus.analysis.asymmetry import Asymmetry
from canthus.analysis.measure import Measurement
from canthus.analysis.measured import Measured
from canthus.io.text import csv_text
from canthus.report.layers import View
from canthus.report.maps import SurfaceMap
from canthus.report.reports import Report

KIND = "canthus-measurements"

_PLACES = {"mm": 1, "deg": 1, "ratio": 3}


def rounded(value: float | None, places: int = 3) -> float | None:
    """Round the value. NaN, which neither JSON nor a spreadsheet takes, becomes None."""
    return None if value is None or math.isnan(value) else round(value, places) + 0.0


def column_name(name: str, measurement: Measurement) -> str:
    return name if measurement.unit == "ratio" else f"{name}_{measurement.unit}"


def asymmetry_figures(asymmetry: Asymmetry) -> dict[str, float | None]:
    """Return the figures by their columns' names."""
    return {f"{region}_asymmetry_mm": rounded(mm) for region, mm in asymmetry.rms_mm.items()} | {
        f"{part}_deviation_to_left_mm": rounded(mm) for part, mm in asymmetry.deviations_mm.items()
    }


def measurement_fields(measurements: Mapping[str, Measurement]) -> dict[str, Any]:
    return {name: asdict(each) | {"interval95": each.interval95} for name, each in measurements.items()}


def measured_fields(measured: Measured) -> dict[str, Any]:
    asymmetry = measured.asymmetry
    return {
        "scan": measured.scan,
        "notes": measured.notes,
        "measurements": measurement_fields(measured.measurements),
        "asymmetry": asymmetry
        and {
            "plane": asymmetry.plane.tolist(),
            "rms_mm": asymmetry.rms_mm,
            "deviations_to_left_mm": asymmetry.deviations_mm,
        },
    }


def measured_csv(measured: Measured) -> str:
    rows: list[list[str | float | None]] = [
        ["measurement", "value", "unit", "status", "margin95", "margin95_by_hand", "z_score"]
    ]
    for name, each in measured.measurements.items():
        figures = map(rounded, (each.margin95, each.margin95_by_hand, each.z_score))
        rows.append([name, rounded(each.value), each.unit, each.status, *figures])
    for name, value in asymmetry_figures(measured.asymmetry).items() if measured.asymmetry else ():
        status = "missing" if value is None else "guessed scale" if measured.scale_is_estimate else "observed"
        rows.append([name.removesuffix("_mm"), value, "mm", status, None, None, None])
    return csv_text(rows)


def measurement_rows(
    measurements: Mapping[str, Measurement], heading: str = "Value", sign: str = ""
) -> list[tuple[str, ...]]:
    """Return a table for a person to read. A value that rests on a guess is in brackets."""
    has_norms = any(each.z_score is not None for each in measurements.values())
    rows = [("Measurement", heading, "95 % margin", "Unit", *["z-score"] * has_norms, "Rests on")]
    for name, each in measurements.items():
        value = margin = ""
        if each.value is not None:
            value, margin = f"{each.value:{sign}z.{_PLACES[each.unit]}f}", f"{each.margin95:.{_PLACES[each.unit]}f}"
            value = value if each.status == "observed" else f"({value})"
        z_score = "" if each.z_score is None else f"{each.z_score:+z.1f}"
        doubt = {
            "inferred": "an inferred landmark",
            "guessed scale": "a guessed scale",
            "missing": "a missing landmark",
        }
        rows.append(
            (name, value, margin, each.unit.replace("ratio", ""), *[z_score] * has_norms, doubt.get(each.status, ""))
        )
    return rows


def asymmetry_rows(asymmetry: Asymmetry) -> list[tuple[str, ...]]:
    unseen = "not scanned on both sides"
    rows: list[tuple[str, ...]] = [("Asymmetry", "")]
    for part, mm in asymmetry.deviations_mm.items():
        rows.append(
            (
                f"{part} deviates by",
                unseen if mm is None else f"{abs(mm):.1f} mm to the subject's {'left' if mm > 0 else 'right'}",
            )
        )
    return rows + [
        (f"{region}, RMS", unseen if mm is None else f"{mm:.2f} mm") for region, mm in asymmetry.rms_mm.items()
    ]


def measured_report(measured: Measured, landmarks: View, asymmetry_map: SurfaceMap) -> Report:
    count = sum(each.status == "observed" for each in measured.measurements.values())
    return Report(
        title=measured.scan,
        verdict=f"{count} of {len(measured.measurements)} measurements were taken on scanned skin at a known scale.",
        is_good=not measured.notes,
        notes=measured.notes,
        tables=[
            measurement_rows(measured.measurements),
            *([asymmetry_rows(measured.asymmetry)] if measured.asymmetry else []),
        ],
        pictures_tables=True,
        views=[landmarks, asymmetry_map.view("Each side against the other, mirrored")],
    )
