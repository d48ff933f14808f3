"""NIfTI and MGZ volumes and FreeSurfer surfaces, through nibabel, in RAS."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from canthus.geometry.rigid import scaling
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import Volume, check_size
from canthus.scan import Scan

_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


def read_nifti(path: Path) -> Scan:
    image: Any = nibabel.load(path)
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
