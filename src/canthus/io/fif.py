"""MNE's FIF files. They hold metres; everything that leaves this module is in millimetres or says its unit."""

from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import numpy as np
from mne.io.constants import FIFF

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import scaling
from canthus.io.failures import reading
from canthus.scan import Scan

MM_PER_M = 1000.0
_FIRST_TAG, _GZIP_START = int(FIFF.FIFF_FILE_ID).to_bytes(4, "big"), b"\x1f\x8b"
CARDINALS = (FIFF.FIFFV_POINT_LPA, FIFF.FIFFV_POINT_NASION, FIFF.FIFFV_POINT_RPA)


def read_head_surface(path: Path) -> Scan:
    """A `-head.fif`, or the scalp of a BEM, in metres of FreeSurfer's surface RAS."""
    check_is_fif(path)
    try:
        surface = mne.read_bem_surfaces(path, s_id=FIFF.FIFFV_BEM_SURF_ID_HEAD, on_defects="ignore", verbose="error")
    except (ValueError, RuntimeError) as error:
        raise ValueError("it holds no head surface, or is truncated; give a subject's bem/*-head.fif") from error
    if surface["coord_frame"] != FIFF.FIFFV_COORD_MRI:
        raise ValueError("its surface is not in MRI coordinates")
    points, triangles = surface["rr"].astype(float), surface["tris"].astype(np.int64)
    return Scan(
        points, triangles, None, str(path), MM_PER_M, "RAS", freesurfer_from_scan=scaling(MM_PER_M), kind="image"
    )


def check_is_fif(path: Path) -> None:
    with path.open("rb") as file:
        if not file.read(4).startswith((_FIRST_TAG, _GZIP_START)):
            raise ValueError("it is not a FIF file; read it with MNE, and save it as one")


def read_fiducials_mm(path: Path) -> Floats:
    """(3, 3): the left preauricular, nasion and right preauricular of a `-fid.fif`, in surface RAS."""
    with reading(path, "MNE's fiducials"):
        check_is_fif(path)
        points, frame = mne.io.read_fiducials(path, verbose="error")
        by_ident = {point["ident"]: point["r"] for point in points if point["kind"] == FIFF.FIFFV_POINT_CARDINAL}
        if frame != FIFF.FIFFV_COORD_MRI or not set(CARDINALS) <= by_ident.keys():
            raise ValueError("it does not hold the three fiducials in MRI coordinates")
    return np.array([by_ident[ident] * MM_PER_M for ident in CARDINALS], float)


def fiducials_bytes(fiducials_mm: Floats) -> bytes:
    """A `-fid.fif` of the left preauricular, nasion and right preauricular, given in surface RAS."""
    points = [
        {"kind": FIFF.FIFFV_POINT_CARDINAL, "ident": ident, "r": position / MM_PER_M}
        for ident, position in zip(CARDINALS, fiducials_mm, strict=True)
    ]
    with TemporaryDirectory() as folder:
        path = Path(folder, "subject-fiducials.fif")
        mne.io.write_fiducials(path, points, "mri", verbose="error")
        return path.read_bytes()


def as_trans(mri_from_head_mm: Floats) -> mne.Transform:
    return mne.Transform("head", "mri", scaling(1 / MM_PER_M) @ mri_from_head_mm @ scaling(MM_PER_M))


def trans_bytes(mri_from_head_mm: Floats) -> bytes:
    """A `-trans.fif`, from the recording's head frame to surface RAS."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "subject-trans.fif")
        mne.write_trans(path, as_trans(mri_from_head_mm), verbose="error")
        return path.read_bytes()
