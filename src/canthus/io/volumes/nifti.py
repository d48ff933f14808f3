"""NIfTI and MGZ volumes and FreeSurfer surfaces, through nibabel, in RAS."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import nibabel.openers
import numpy as np

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import rigid, scaling
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import NO_ORIENTATION, Volume, check_size
from canthus.scan import Scan

_NIFTI_2_HEADER_BYTES = 540
_USUAL_PACKING_RATIO = 20  # checking a length takes a pass over the file, so a usual one is believed
_SAME_FORMS = 1e-3  # a qform is stored less exactly than an sform
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(path: Path, skin_level: float | None) -> Scan:
    with nibabel.openers.ImageOpener(str(path)) as file:
        image = _image(file.fobj, path)
        check_size(image.shape[:3])
        _check_length(image, file.fobj, path)
        return skin_of_image(image, path, skin_level)


def _image(stream: Any, path: Path) -> Any:
    """Open our own stream, because nibabel leaves a damaged file open, and takes extensions in one case only."""
    start = stream.read(4)
    stream.seek(0)
    if path.suffix.lower() in (".mgz", ".mgh"):
        return nibabel.MGHImage.from_stream(stream)
    is_version_2 = _NIFTI_2_HEADER_BYTES in (int.from_bytes(start, "little"), int.from_bytes(start, "big"))
    return (nibabel.Nifti2Image if is_version_2 else nibabel.Nifti1Image).from_stream(stream)


def _check_length(image: Any, stream: Any, path: Path) -> None:
    """nibabel takes the memory that the header claims before it finds the data missing."""
    end = image.dataobj.offset + math.prod(map(int, image.shape[:3])) * image.get_data_dtype().itemsize
    if end > _USUAL_PACKING_RATIO * path.stat().st_size:
        stream.seek(end - 1)
        if not stream.read(1):
            raise ValueError(f"it is truncated: it ends before the {end:,} bytes that its header declares")


def skin_of_image(image: Any, path: Path, skin_level: float | None) -> Scan:
    if not isinstance(image, nibabel.Nifti1Pair | nibabel.MGHImage):
        raise ValueError("only a NIfTI or MGH image is known to state its orientation")
    ras_from_index = image.affine
    if isinstance(image, nibabel.Nifti1Pair):
        header: Any = image.header
        if not (header["sform_code"] or header["qform_code"]):
            raise ValueError(f"{NO_ORIENTATION}; set its sform or qform")
        ras_from_index = scaling(_MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)) @ ras_from_index
    first_frame = image.dataobj[(slice(None),) * 3 + (0,) * (len(image.shape) - 3)]
    scan = skin_of(Volume(np.asarray(first_frame), ras_from_index, "RAS"), path, skin_level)
    if isinstance(image, nibabel.MGHImage):
        return replace(scan, freesurfer_from_scan=_surface_ras_from_scanner(image))
    return replace(scan, shown_from_own=_shown_from_sform(image.header))


def _shown_from_sform(header: Any) -> Floats | None:
    """nibabel takes the sform. ITK, and so 3D Slicer, takes the qform unless the sform's code is 1."""
    if header["sform_code"] in (0, 1) or not header["qform_code"]:
        return None
    in_mm = scaling(_MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0))
    shown_from_own: Floats = in_mm @ header.get_qform() @ np.linalg.inv(in_mm @ header.get_sform())
    return None if np.allclose(shown_from_own, np.eye(4), atol=_SAME_FORMS) else shown_from_own


def _surface_ras_from_scanner(image: Any) -> Floats:
    """Surface RAS is defined by the conformed volume: a cube of cubic voxels, stored left, down and forward."""
    is_cube = len(set(image.shape[:3])) == 1 and np.allclose(image.header["delta"], image.header["delta"][0])
    if is_cube and nibabel.aff2axcodes(image.affine) == ("L", "I", "A"):  # type: ignore[no-untyped-call]
        surface_from_scanner: Floats = image.header.get_vox2ras_tkr() @ np.linalg.inv(image.affine)
        return surface_from_scanner
    # Conforming keeps the centre, and lays the axes along the scanner's. This volume's own axes do not count.
    return rigid(np.eye(3), -image.header["Pxyz_c"])


def read_freesurfer_surface(path: Path) -> Scan:
    """Read a surface in FreeSurfer's surface RAS, as the file holds it, which is not the scanner's RAS."""
    freesurfer: Any = nibabel.freesurfer
    vertices, triangles = freesurfer.read_geometry(path)
    return Scan(
        vertices,
        triangles.astype(np.int64),
        name=str(path),
        mm_per_unit=1.0,
        space="RAS",
        freesurfer_from_scan=np.eye(4),
        kind="image",
    )
