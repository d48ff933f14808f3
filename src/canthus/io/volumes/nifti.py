"""NIfTI and MGZ volumes and FreeSurfer surfaces, through nibabel, in RAS."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import nibabel.openers
import numpy as np

from canthus.geometry.rigid import scaling
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import Volume, check_size
from canthus.scan import Scan

_NIFTI_2_HEADER_BYTES = 540
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(path: Path) -> Scan:
    with nibabel.openers.ImageOpener(str(path)) as file:
        return _skin(_image(file.fobj, path), path)


def _image(stream: Any, path: Path) -> Any:
    """From our own stream, because nibabel leaves a damaged file open, and takes extensions in one case only."""
    start = stream.read(4)
    stream.seek(0)
    if path.suffix.lower() in (".mgz", ".mgh"):
        return nibabel.MGHImage.from_stream(stream)
    is_version_2 = _NIFTI_2_HEADER_BYTES in (int.from_bytes(start, "little"), int.from_bytes(start, "big"))
    return (nibabel.Nifti2Image if is_version_2 else nibabel.Nifti1Image).from_stream(stream)


def _skin(image: Any, path: Path) -> Scan:
    check_size(image.shape[:3])
    ras_from_index = image.affine
    if isinstance(image, nibabel.Nifti1Image):
        header: Any = image.header
        if not (header["sform_code"] or header["qform_code"]):
            raise ValueError("it states no orientation, so left and right are unknown; set its sform or qform")
        ras_from_index = scaling(_MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)) @ ras_from_index
    first_frame = image.dataobj[(slice(None),) * 3 + (0,) * (len(image.shape) - 3)]
    scan = skin_of(Volume(np.asarray(first_frame), ras_from_index, "RAS"), path)
    if not isinstance(image, nibabel.MGHImage):
        return scan
    mgh_header: Any = image.header
    return replace(scan, freesurfer_from_scan=mgh_header.get_vox2ras_tkr() @ np.linalg.inv(ras_from_index))


def read_freesurfer_surface(path: Path) -> Scan:
    """In FreeSurfer's surface RAS, as the file holds it, which is not the scanner's RAS."""
    freesurfer: Any = nibabel.freesurfer
    vertices, triangles = freesurfer.read_geometry(path)
    return Scan(
        vertices,
        triangles.astype(np.int64),
        name=str(path),
        mm_per_unit=1.0,
        space="RAS",
        freesurfer_from_scan=np.eye(4),
    )
