"""NRRD and MetaImage volumes, through SimpleITK, in LPS millimetres."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from canthus.geometry.rigid import rigid, scaling
from canthus.io.companions import data_files, is_nrrd, volume_header
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import NO_ORIENTATION, Volume, check_size
from canthus.scan import Scan

_MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "micron": 0.001, "in": 25.4, "inch": 25.4}
_SPELT_UNITS = {"millimeter": "mm", "centimeter": "cm", "meter": "m", "micrometer": "um", "inche": "inch"}
_PATIENT_SPACES = re.compile(
    r"(RAS|LAS|LPS)T?|(right|left).(anterior|posterior).superior.*|scanner-xyz.*|3D-right-handed.*", re.IGNORECASE
)
_META_ORIENTATION = re.compile(r"^\s*(TransformMatrix|Orientation|Rotation)\s*[=:]", re.MULTILINE)
_IS_PACKED = re.compile(r"^\s*(encoding: *(gz|bz)|CompressedData\s*=\s*true)", re.IGNORECASE | re.MULTILINE)
_MOST_PACKING_RATIO = 1100  # deflate's own limit is 1,032


def load_image(path: Path, image_io: str, most_voxels: float = math.inf) -> Any:
    """The reader is named, so that a file's contents cannot choose another."""
    itk: Any = SimpleITK
    reader = itk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        check_size(reader.GetSize())
        if (voxels := math.prod(reader.GetSize())) > most_voxels:
            raise ValueError(f"it is truncated: it is too small for the {voxels:,} voxels that its header declares")
        return reader.Execute()
    except RuntimeError:
        raise ValueError("its image data are truncated, damaged or in an unknown encoding") from None


def read_itk_image(path: Path, skin_level: float | None) -> Scan:
    header = volume_header(path)
    stored_bytes = sum(file.stat().st_size for file in data_files(path) or [path])
    most_voxels = stored_bytes * (_MOST_PACKING_RATIO if _IS_PACKED.search(header) else 1)
    image = load_image(path, "NrrdImageIO" if is_nrrd(path) else "MetaImageIO", most_voxels)
    if not _states_orientation(header, is_nrrd(path)):
        raise ValueError(f"{NO_ORIENTATION}; save it with its directions in patient space")
    mm_per_unit = _nrrd_mm_per_unit(header) if is_nrrd(path) else 1.0
    scan = skin_of_image(image, path, skin_level, mm_per_unit)
    return scan if mm_per_unit == 1 else replace(scan, shown_from_own=scaling(1 / mm_per_unit))


def skin_of_image(image: Any, path: Path, skin_level: float | None, mm_per_unit: float = 1.0) -> Scan:
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise ValueError("it is not a single three-dimensional volume of grey values")
    lps_from_index = rigid(np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing(), image.GetOrigin())
    volume = Volume(SimpleITK.GetArrayFromImage(image).T, scaling(mm_per_unit) @ lps_from_index, "LPS")
    return skin_of(volume, path, skin_level)


def _nrrd_field(header: str, name: str) -> str:
    found = re.search(rf"^{name}: (.*)", header, re.IGNORECASE | re.MULTILINE)
    return found[1].strip() if found else ""


def _states_orientation(header: str, is_nrrd: bool) -> bool:
    """Whether the header states one. If not, ITK assumes LPS, which may mirror the head."""
    if not is_nrrd:
        return _META_ORIENTATION.search(header) is not None
    return bool(_PATIENT_SPACES.fullmatch(_nrrd_field(header, "space")) and _nrrd_field(header, "space directions"))


def _nrrd_mm_per_unit(header: str) -> float:
    """ITK ignores `space units`."""
    spelt = {
        unit.lower().removesuffix("s").replace("metre", "meter")
        for unit in re.findall(r"\w+", _nrrd_field(header, "space ?units"))
    }
    units = {_SPELT_UNITS.get(unit, unit) for unit in spelt} or {"mm"}
    if len(units) > 1 or not units <= _MM_PER_UNIT.keys():
        raise ValueError(f"its space units should all be one of {', '.join(_MM_PER_UNIT)}")
    return _MM_PER_UNIT[units.pop()]
