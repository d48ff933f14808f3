"""Stack the slices of a DICOM series into a volume, in LPS.

No tag's text is ever repeated, even in errors: a series is described by its size alone.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from scipy.interpolate import make_interp_spline

from canthus.errors import InputError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, rigid
from canthus.io.failures import reading
from canthus.io.volumes.dicom_pixels import stored_frames
from canthus.io.volumes.dicom_slices import Slice, slices_in
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import FEWEST_SLICES, Volume, check_size
from canthus.scan import Scan

_WIDEST_GAP_MM = 8.0
_SAME_PLACE_MM = 0.01


def _stacks(path: Path) -> list[list[Slice]]:
    """Each series with enough slices to be a volume, its slices in order along their normal."""
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if file.is_file()]
        if not all(file.resolve().is_relative_to(path.resolve()) for file in files):
            raise ValueError("it links to files outside its own folder, which are never opened; copy them in")
    by_series: dict[tuple[Any, ...], list[Slice]] = defaultdict(list)
    for file in files:
        for entry in slices_in(file):
            by_series[entry.series].append(entry)
    # MRI may store phase beside magnitude in one series, and only the magnitude shows the skin.
    stacks = [[entry for entry in stack if entry.is_magnitude] or stack for stack in by_series.values()]
    stacks = [sorted(stack, key=lambda entry: entry.height) for stack in stacks]
    return [stack for stack in stacks if len(stack) >= FEWEST_SLICES]


def _chosen(path: Path, stacks: list[list[Slice]], series: int | None) -> list[Slice]:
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


def _values(stack: list[Slice]) -> Floats:
    values = np.empty((len(stack), *stack[0].shape), np.float32)
    frames_of = lru_cache(maxsize=1)(stored_frames)
    for place, entry in sorted(enumerate(stack), key=lambda pair: pair[1].path):  # so that each file is decoded once
        values[place] = frames_of(entry.path)[entry.frame] * np.float32(entry.slope) + np.float32(entry.intercept)
    return values


def _volume(stack: list[Slice]) -> Volume:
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
    values = _values(stack)
    even = np.linspace(heights[0], heights[-1], round((heights[-1] - heights[0]) / np.median(gaps)) + 1)
    if len(even) != len(heights) or np.abs(even - heights).max() > 0.05:
        values = make_interp_spline(heights, values, k=1)(even).astype(np.float32)
    axes = np.column_stack([per_height * (even[1] - even[0]), *stack[0].steps])
    return Volume(values, rigid(axes, origins[0]), "LPS")


def read_dicom(path: Path, series: int | None, skin_level: float | None) -> Scan:
    stack = _chosen(path, _stacks(path), series)
    volume = _volume(stack)
    if not (stack[0].is_shown_inverted and _has_greatest_values_outside(volume.values)):
        return skin_of(volume, path, skin_level)
    top = float(volume.values.max())
    scan = skin_of(replace(volume, values=top - volume.values), path, None if skin_level is None else top - skin_level)
    return replace(scan, skin_level=None if scan.skin_level is None else top - scan.skin_level)


def _has_greatest_values_outside(values: Floats) -> bool:
    """MONOCHROME1 says only how values are shown. Air may still be the least of them, as in Hounsfield units."""
    corners = values[:, :: values.shape[1] - 1, :: values.shape[2] - 1]
    return bool(np.median(corners) > values[::4, ::4, ::4].mean())


def study_of(folder: Path) -> str | None:
    """The identifier of the study that a folder's first image belongs to, to compare and never to show."""
    for file in sorted(folder.iterdir()):
        with suppress(InputError), reading(file, "DICOM"):
            if study := pydicom.dcmread(file, specific_tags=["StudyInstanceUID"]).get("StudyInstanceUID"):
                return str(study)
    return None
