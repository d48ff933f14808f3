"""Our own JSON landmark file, in the scan's own coordinates."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from canthus.io.documents import document_text, read_document
from canthus.io.frame_fields import frame_fields, frame_of
from canthus.io.landmarks.naming import landmarks_by_name
from canthus.landmarks import LandmarkSet

KIND = "canthus-landmarks"


def fields_of(marks: LandmarkSet) -> dict[str, Any]:
    return {
        **frame_fields(marks.frame),
        "landmarks": {
            name: {"position": mark.position.tolist(), "observed": mark.observed, "radius95_mm": mark.radius95_mm}
            for name, mark in marks.landmarks.items()
        },
    }


def from_fields(fields: dict[str, Any]) -> LandmarkSet:
    if not isinstance(entries := fields.get("landmarks"), dict):
        raise ValueError("it has no 'landmarks' object")
    landmarks = landmarks_by_name(
        (name, entry["position"], msgspec.convert(entry.get("observed", True), bool, strict=False))
        for name, entry in entries.items()
    )
    for name, entry in zip(landmarks, entries.values(), strict=True):
        landmarks[name] = replace(landmarks[name], radius95_mm=entry.get("radius95_mm"))
    return LandmarkSet.in_frame(landmarks, frame_of(fields))


def json_text(marks: LandmarkSet) -> str:
    return document_text(KIND, fields_of(marks))


def read_json(path: Path) -> LandmarkSet:
    marks = from_fields(read_document(path, KIND))
    if marks.mm_per_unit and marks.space is None and marks.shown_from_own is None:
        # It describes its scan, which states no space: Slicer shows such a scan as it stands.
        return replace(marks, shown_from_own=np.eye(4))
    return marks
