"""Put a person's points on a located face, and check that they belong there."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from canthus.corrections.correction import Correction, is_same_place
from canthus.detection.corrected import with_corrections
from canthus.detection.detect import OBSERVED_WITHIN_MM
from canthus.detection.face import Face
from canthus.detection.prepare import Prepared
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import dots, lengths, scaling
from canthus.landmarks import LandmarkSet

# Medians over a list's observed points, between what generated heads give for their own scan and for a stranger's.
MOST_OFF_OWN_SCAN_MM = 0.7
_MOST_FROM_AUTOMATIC_MM = 4.0
_AVERAGED_POINTS = 6


def gaps_mm(positions: Floats, prepared: Prepared, mm_per_unit: float) -> Floats:
    """Return how far each of these lies from the scan, with its noise averaged out and its spacing allowed for."""
    cloud, points_mm = Cloud(prepared.surface_in(scaling(mm_per_unit), mm_per_unit)), positions * mm_per_unit
    distances_mm, nearest = cloud.neighbours(points_mm, _AVERAGED_POINTS)
    heights_mm = np.abs(dots(cloud.points[nearest].mean(axis=1) - points_mm, cloud.normals_at(points_mm)))
    gaps: Floats = np.maximum(heights_mm, distances_mm[:, 0] - 1.5 * cloud.spacing)
    return gaps


def observed_of(marks: LandmarkSet) -> LandmarkSet:
    """Return the observed points, or all of them if none is."""
    return marks.only([name for name, mark in marks.landmarks.items() if mark.observed] or marks.landmarks)


def was_made_on(marks: LandmarkSet, automatic: LandmarkSet, prepared: Prepared, mm_per_unit: float) -> bool:
    """Whether a list of unknown origin lies on this scan, about where we would put it."""
    marks = observed_of(marks)
    shared = marks.only(automatic.landmarks)
    shifts_mm = lengths(shared.positions - automatic.only(shared.landmarks).positions) * mm_per_unit
    is_near = not len(shifts_mm) or np.median(shifts_mm) < _MOST_FROM_AUTOMATIC_MM
    return bool(is_near and np.median(gaps_mm(marks.positions, prepared, mm_per_unit)) < MOST_OFF_OWN_SCAN_MM)


def with_correction(face: Face, correction: Correction, scheme_names: Collection[str] = ()) -> tuple[Face, list[str]]:
    """Return the corrected face, and what should be checked of it. A point in the air counts as inferred."""
    landmarks, warnings = correction.over(face.landmarks, scheme_names), []
    by_hand = correction.marks.only(name for name in correction.marks.landmarks if name in correction.by_hand)
    gaps = gaps_mm(by_hand.positions, face.prepared, face.mm_per_unit) if by_hand.landmarks else np.zeros(0)
    for (name, mark), gap_mm in zip(by_hand.landmarks.items(), gaps, strict=True):
        if is_same_place(mark, face.landmarks.get(name), face.mm_per_unit):
            landmarks[name] = face.landmarks[name]
        elif mark.observed and gap_mm > OBSERVED_WITHIN_MM:
            landmarks[name] = replace(mark, observed=False)
            warnings.append(f"{name} lies {gap_mm:.0f} mm off the scan, so it counts as inferred.")
    return with_corrections(face, landmarks), warnings
