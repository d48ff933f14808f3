"""The slices in a DICOM file, and where each lies. No tag's text is ever repeated, even in errors."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.errors import InvalidDicomError

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import normalised

_NOT_MAGNITUDE = {"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}  # in ImageType, after its first two values
_GE_IMAGE_KIND = 0x0043102F  # private: 0 is magnitude, and 1 to 3 are phase, real and imaginary
_MOST_FRAMES = 50_000

logging.getLogger("pydicom").propagate = False  # its warnings quote tags


@dataclass(frozen=True, eq=False, kw_only=True)
class Slice:
    path: Path
    frame: int
    series: tuple[Any, ...]
    """Equal for slices that stack into one volume."""
    is_magnitude: bool
    is_shown_inverted: bool
    """True for MONOCHROME1, whose least value is shown white."""
    shape: tuple[int, int]
    origin: Floats
    steps: Floats
    """(2, 3): from one row to the next, and from one column to the next."""
    slope: float
    intercept: float

    @property
    def height(self) -> float:
        return float(self.origin @ normalised(np.cross(*self.steps)))


def slices_in(path: Path) -> list[Slice]:
    """Return a file's slices that have a position and grey values. A file that is not DICOM has none."""
    try:
        return list(_slices(path, pydicom.dcmread(path, stop_before_pixels=True)))
    except InvalidDicomError:
        return []
    except Exception:  # pydicom's own message may quote a tag's value
        raise ValueError(f"the header of {path.name} is truncated or damaged") from None


def _frame_value(header: pydicom.Dataset, frame: int, group: str, keyword: str) -> Any:
    """A multi-frame file keeps geometry per frame or shared; a classic file keeps it at the top."""
    holders = [*header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]]
    holders += header.get("SharedFunctionalGroupsSequence", [])
    items = [item for holder in holders for item in holder.get(group, [])]
    return next((item.get(keyword) for item in [*items, header] if item.get(keyword)), None)


def _slices(path: Path, header: pydicom.Dataset) -> Iterator[Slice]:
    if header.get("SamplesPerPixel", 1) != 1:
        return
    for frame, offset_mm in enumerate(_frame_offsets_mm(header)):
        origin = _frame_value(header, frame, "PlanePositionSequence", "ImagePositionPatient")
        cosines = _frame_value(header, frame, "PlaneOrientationSequence", "ImageOrientationPatient")
        spacing = _frame_value(header, frame, "PixelMeasuresSequence", "PixelSpacing")
        if not (origin and cosines and spacing):
            continue
        # The cosines run along a row first, but the spacing is between rows first.
        along_row, down_column = np.array(cosines, float).reshape(2, 3)
        steps = np.array([down_column, along_row]) * np.array(spacing, float)[:, None]
        shape = (int(header.Rows), int(header.Columns))
        yield Slice(
            path=path,
            frame=frame,
            series=(header.get("SeriesInstanceUID"), str(header.get("EchoNumbers")), shape, *steps.round(2).ravel()),
            is_magnitude=_is_magnitude(header, frame),
            is_shown_inverted=header.get("PhotometricInterpretation") == "MONOCHROME1",
            shape=shape,
            origin=np.array(origin, float) + offset_mm * np.cross(along_row, down_column),
            steps=steps,
            slope=float(_frame_value(header, frame, "PixelValueTransformationSequence", "RescaleSlope") or 1),
            intercept=float(_frame_value(header, frame, "PixelValueTransformationSequence", "RescaleIntercept") or 0),
        )


def _frame_offsets_mm(header: pydicom.Dataset) -> Floats:
    """How far each frame lies along the normal from the position that it states."""
    count = min(int(header.get("NumberOfFrames") or 1), _MOST_FRAMES)
    if count == 1 or "PerFrameFunctionalGroupsSequence" in header:
        return np.zeros(count)
    # The frames share the first one's position.
    if listed := header.get("GridFrameOffsetVector") or header.get("SliceLocationVector"):
        offsets_mm: Floats = np.array(listed, float)[:count] - float(listed[0])
        return offsets_mm
    spacings = (
        _frame_value(header, 0, "PixelMeasuresSequence", key) for key in ("SpacingBetweenSlices", "SliceThickness")
    )
    spacing_mm = next(filter(None, spacings), None)
    return np.arange(count) * float(spacing_mm) if spacing_mm else np.zeros(1)


def _is_magnitude(header: pydicom.Dataset, frame: int) -> bool:
    component = _frame_value(header, frame, "MRImageFrameTypeSequence", "ComplexImageComponent")
    kinds = {component, *list(header.get("ImageType") or [])[2:]}
    is_ge = str(header.get("Manufacturer", "")).startswith("GE") and _GE_IMAGE_KIND in header
    return not (kinds & _NOT_MAGNITUDE or (is_ge and header[_GE_IMAGE_KIND].value in (1, 2, 3)))
