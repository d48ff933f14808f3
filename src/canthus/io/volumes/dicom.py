"""DICOM series in LPS: pydicom reads the geometry, and SimpleITK decodes the pixels.

No tag's text is ever repeated, even in errors: a series is described by its size alone.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK
from pydicom.errors import InvalidDicomError
from scipy.interpolate import make_interp_spline

from canthus.errors import InputError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, rigid
from canthus.io.failures import reading
from canthus.io.volumes.itk import load_image
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import FEWEST_SLICES, Volume, check_size
from canthus.scan import Scan

_WIDEST_GAP_MM = 8.0
_SAME_PLACE_MM = 0.01

logging.getLogger("pydicom").propagate = False  # its warnings quote tags


@dataclass(frozen=True, eq=False)
class _Slice:
    path: Path
    frame: int
    series: tuple[Any, ...]
    """Equal for slices that stack into one volume."""
    shape: tuple[int, int]
    origin: Floats
    steps: Floats
    """(2, 3): from one row to the next, and from one column to the next."""

    @property
    def height(self) -> float:
        normal = np.cross(*self.steps)
        return float(self.origin @ normal / lengths(normal))


def _frame_value(header: pydicom.Dataset, frame: int, group: str, keyword: str) -> Any:
    """A multi-frame file keeps geometry per frame or shared; a classic file keeps it at the top."""
    holders = [*header.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]]
    holders += header.get("SharedFunctionalGroupsSequence", [])
    items = [item for holder in holders for item in holder.get(group, [])]
    return next((item.get(keyword) for item in [*items, header] if item.get(keyword)), None)


def _slices(path: Path) -> Iterator[_Slice]:
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        frames = int(header.get("NumberOfFrames") or 1) if "PerFrameFunctionalGroupsSequence" in header else 1
        for frame in range(frames):
            origin = _frame_value(header, frame, "PlanePositionSequence", "ImagePositionPatient")
            cosines = _frame_value(header, frame, "PlaneOrientationSequence", "ImageOrientationPatient")
            spacing = _frame_value(header, frame, "PixelMeasuresSequence", "PixelSpacing")
            if origin and cosines and spacing and header.get("SamplesPerPixel", 1) == 1:
                # The cosines run along a row first, but the spacing is between rows first.
                steps = np.array(cosines, float).reshape(2, 3)[::-1] * np.array(spacing, float)[:, None]
                shape = (int(header.Rows), int(header.Columns))
                series = (header.get("SeriesInstanceUID"), header.get("EchoNumbers"), shape, *steps.round(2).ravel())
                yield _Slice(path, frame, series, shape, np.array(origin, float), steps)
    except InvalidDicomError:
        return
    except Exception:  # pydicom's own message may quote a tag's value
        raise ValueError(f"the header of {path.name} is truncated or damaged") from None


def _stacks(path: Path) -> list[list[_Slice]]:
    """Each series with enough slices to be a volume, its slices in order along their normal."""
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if file.is_file()]
        if not all(file.resolve().is_relative_to(path.resolve()) for file in files):
            raise ValueError("it links to files outside its own folder, which are never opened; copy them in")
    by_series: dict[tuple[Any, ...], list[_Slice]] = defaultdict(list)
    for file in files:
        for entry in _slices(file):
            by_series[entry.series].append(entry)
    stacks = [sorted(stack, key=lambda entry: entry.height) for stack in by_series.values()]
    return [stack for stack in stacks if len(stack) >= FEWEST_SLICES]


def _chosen(path: Path, stacks: list[list[_Slice]], series: int | None) -> list[_Slice]:
    if not stacks:
        advice = "" if path.is_dir() else "; for a series of single slices, give their folder"
        raise ValueError(f"it holds no series of {FEWEST_SLICES} or more positioned slices{advice}")
    if series is None and len(stacks) == 1:
        return stacks[0]
    if series is not None and 1 <= series <= len(stacks):
        return stacks[series - 1]
    listing = "; ".join(
        f"{number}: {len(stack)} slices of {stack[0].shape[1]} x {stack[0].shape[0]}, "
        f"over {stack[-1].height - stack[0].height:.0f} mm"
        for number, stack in enumerate(stacks, 1)
    )
    raise InputError(f"{path}: holds {len(stacks)} series; pick one with --series N ({listing})")


def _volume(stack: list[_Slice]) -> Volume:
    heights = np.array([entry.height for entry in stack])
    gaps = np.diff(heights)
    if gaps.min() < _SAME_PLACE_MM:
        raise ValueError("several slices lie in the same place; keep one copy, echo or time point")
    if gaps.max() > _WIDEST_GAP_MM:
        raise ValueError(f"there is a gap of {gaps.max():.0f} mm between slices; some may be missing")
    check_size((len(stack), *stack[0].shape))
    # The step between slices need not lie along their normal: a tilted gantry shears the volume.
    per_height = (stack[-1].origin - stack[0].origin) / (heights[-1] - heights[0])
    origins = np.array([entry.origin for entry in stack])
    if lengths(origins - origins[0] - np.outer(heights - heights[0], per_height)).max() > 0.5:
        raise ValueError("its slices do not line up into one stack")
    frames = {
        file: SimpleITK.GetArrayFromImage(load_image(file, "GDCMImageIO")).reshape(-1, *stack[0].shape)
        for file in dict.fromkeys(entry.path for entry in stack)
    }
    values = np.array([frames[entry.path][entry.frame] for entry in stack])
    even = np.linspace(heights[0], heights[-1], round((heights[-1] - heights[0]) / np.median(gaps)) + 1)
    if len(even) != len(heights) or np.abs(even - heights).max() > 0.05:
        values = make_interp_spline(heights, values, k=1)(even).astype(np.float32)
    axes = np.column_stack([per_height * (even[1] - even[0]), *stack[0].steps])
    return Volume(values, rigid(axes, origins[0]), "LPS")


def read_dicom(path: Path, series: int | None) -> Scan:
    return skin_of(_volume(_chosen(path, _stacks(path), series)), path)


def study_of(folder: Path) -> str | None:
    """The identifier of the study that a folder's first image belongs to, to compare and never to show."""
    for file in sorted(folder.iterdir()):
        with suppress(InputError), reading(file, "DICOM"):
            if study := pydicom.dcmread(file, specific_tags=["StudyInstanceUID"]).get("StudyInstanceUID"):
                return str(study)
    return None
