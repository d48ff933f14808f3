"""EEG and MEG co-registration for MNE, with no clicks on the MRI. It needs the `meg` extra."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from canthus.detection.face import Face
from canthus.errors import InputError, UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import move
from canthus.registration.scalp import FEWEST_POINTS, ScalpFit, fit_scalp
from canthus.registration.side import located_side
from canthus.system.extras import require_extra

FIDUCIALS = ("left_preauricular", "nasion", "right_preauricular")


def _surface_ras_from_scan(face: Face) -> Floats:
    if face.scan.freesurfer_from_scan is None:
        raise UsageError(
            f"{face.scan.name}: MNE needs FreeSurfer's surface RAS, which this file does not give; "
            "use the subject's bem/*-head.fif, surf/lh.seghead or mri/T1.mgz"
        )
    return face.scan.freesurfer_from_scan


def fiducials_mm(face: Face) -> Floats:
    """(3, 3): the left preauricular point, nasion and right preauricular point, in surface RAS."""
    if not set(FIDUCIALS) <= face.landmarks.keys():
        raise UsageError("fiducials need the nasion and the preauricular points, which --method paper does not give")
    return move(_surface_ras_from_scan(face), np.array([face.landmarks[name].position for name in FIDUCIALS]))


def fiducials_file(face: Face) -> bytes:
    """The contents of a `-fid.fif`."""
    with require_extra("meg", "writing FIF"):
        from canthus.io.fif import fiducials_bytes

    return fiducials_bytes(fiducials_mm(face))


def coregister(face: Face, recording: Path) -> ScalpFit:
    """Fit a recording's digitised points to the head that `face` was located on.

    The result starts from the recording's own head frame. Our ear points only start the fit, and define no frame.
    """
    with require_extra("meg", f"{recording}: reading FIF"):
        from canthus.io.fif import read_digitisation

    digitised = read_digitisation(recording)
    points_mm = digitised.head_shape_mm
    if len(points_mm) < FEWEST_POINTS:
        points_mm = np.vstack([points_mm, digitised.sensors_mm])
    if not len(points_mm):
        raise InputError(f"{recording}: holds no digitised head-shape points or electrodes")
    surface = Cloud(face.prepared.surface_in(_surface_ras_from_scan(face), face.mm_per_unit))
    fit = fit_scalp(points_mm, digitised.fiducials_mm, surface, fiducials_mm(face))
    return replace(fit, doubts=tuple(f"The head {doubt}" for doubt in located_side(face).doubts))
