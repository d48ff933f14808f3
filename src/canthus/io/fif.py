"""MNE's FIF files. They hold metres; everything that leaves this module is in millimetres or says its unit."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import mne
import numpy as np
from mne.io.constants import FIFF

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import scaling
from canthus.io.failures import reading
from canthus.scan import Scan

_MM_PER_M = 1000.0
_FIRST_TAG, _GZIP_START = int(FIFF.FIFF_FILE_ID).to_bytes(4, "big"), b"\x1f\x8b"
_CARDINALS = (FIFF.FIFFV_POINT_LPA, FIFF.FIFFV_POINT_NASION, FIFF.FIFFV_POINT_RPA)


class Digitisation(NamedTuple):
    """A recording's points, in its own head frame."""

    fiducials_mm: Floats
    """(3, 3): left preauricular, nasion, right preauricular."""
    head_shape_mm: Floats
    sensors_mm: Floats
    """EEG electrodes and head-position coils, which stand a little off the scalp."""


def read_head_surface(path: Path) -> Scan:
    """A `-head.fif`, or the scalp of a BEM, in metres of FreeSurfer's surface RAS."""
    _check_is_fif(path)
    try:
        surface = mne.read_bem_surfaces(path, s_id=FIFF.FIFFV_BEM_SURF_ID_HEAD, on_defects="ignore", verbose="error")
    except (ValueError, RuntimeError) as error:
        raise ValueError("it holds no head surface, or is truncated; give a subject's bem/*-head.fif") from error
    if surface["coord_frame"] != FIFF.FIFFV_COORD_MRI:
        raise ValueError("its surface is not in MRI coordinates")
    points, triangles = surface["rr"].astype(float), surface["tris"].astype(np.int64)
    return Scan(points, triangles, None, str(path), _MM_PER_M, "RAS", freesurfer_from_scan=scaling(_MM_PER_M))


def _check_is_fif(path: Path) -> None:
    with path.open("rb") as file:
        if not file.read(4).startswith((_FIRST_TAG, _GZIP_START)):
            raise ValueError("it is not a FIF file; read it with MNE, and save it as one")


def read_digitisation(path: Path) -> Digitisation:
    with reading(path, "a FIF recording"):
        _check_is_fif(path)
        points = mne.io.read_info(path, verbose="error")["dig"] or []
        if any(point["coord_frame"] != FIFF.FIFFV_COORD_HEAD for point in points):
            raise ValueError("its digitised points are not in the head frame")
        cardinals = {point["ident"]: point["r"] for point in points if point["kind"] == FIFF.FIFFV_POINT_CARDINAL}
        if not set(_CARDINALS) <= cardinals.keys():
            raise ValueError("it lacks a digitised nasion, or left or right preauricular point")

    def of_kind(*kinds: int) -> Floats:
        found = np.array([point["r"] for point in points if point["kind"] in kinds], float).reshape(-1, 3)
        # An electrode that was never digitised is stored as zeros or NaN.
        placed: Floats = found[np.abs(found).sum(axis=1) > 0] * _MM_PER_M
        return placed

    fiducials_mm = np.array([cardinals[ident] for ident in _CARDINALS], float) * _MM_PER_M
    return Digitisation(
        fiducials_mm, of_kind(FIFF.FIFFV_POINT_EXTRA), of_kind(FIFF.FIFFV_POINT_EEG, FIFF.FIFFV_POINT_HPI)
    )


def fiducials_bytes(fiducials_mm: Floats) -> bytes:
    """A `-fid.fif` of the left preauricular, nasion and right preauricular, given in surface RAS."""
    points = [
        {"kind": FIFF.FIFFV_POINT_CARDINAL, "ident": ident, "r": position / _MM_PER_M}
        for ident, position in zip(_CARDINALS, fiducials_mm, strict=True)
    ]
    with TemporaryDirectory() as folder:
        path = Path(folder, "subject-fiducials.fif")
        mne.io.write_fiducials(path, points, "mri", verbose="error")
        return path.read_bytes()


def trans_bytes(surface_ras_from_head_mm: Floats) -> bytes:
    """A `-trans.fif`, from the recording's head frame to surface RAS."""
    in_metres = scaling(1 / _MM_PER_M) @ surface_ras_from_head_mm @ scaling(_MM_PER_M)
    with TemporaryDirectory() as folder:
        path = Path(folder, "subject-trans.fif")
        mne.write_trans(path, mne.transforms.Transform("head", "mri", in_metres), verbose="error")
        return path.read_bytes()
