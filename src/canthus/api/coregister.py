"""`canthus.coregister`"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from canthus.api.mri_head import given_fiducials, mri_head
from canthus.api.read import read
from canthus.api.register import register
from canthus.api.sources import FilePath, Marks, Model, Source, Targets, as_bundle, as_targets, files_among
from canthus.detection.face import Face
from canthus.errors import InputError, NoFaceError
from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, scaling
from canthus.geometry.sampling import voxel_representatives
from canthus.io.digitisations.digitisation import Digitisation, head_from_own, mm_per_unit_of
from canthus.model.loading import Bundle
from canthus.registration.meg.digitised import MID_BRAIN_MM, fit_digitised
from canthus.registration.meg.head import MriHead
from canthus.registration.meg.result import Coregistration, OpticalFit
from canthus.registration.request import Request
from canthus.registration.side import located_side
from canthus.registration.targets import check_distance
from canthus.scan import Scan
from canthus.system.extras import require_extra
from canthus.system.threads import one_thread

_OPTICAL_SPACING_MM, _OPTICAL_REACH_MM = 10.0, 135.0
_LOWEST_OPTICAL_MM = -30.0  # in the head frame; the jaw and neck move


def coregister(
    recording: Any,
    head: Source | Face,
    *,
    frame: Source | None = None,
    head_fiducials: Marks | None = None,
    scan_fiducials: Marks | None = None,
    targets: Targets | None = None,
    tolerance_mm: float | None = None,
    same_person: bool = False,
    corrections: FilePath | None = None,
    model: Model = None,
) -> Coregistration:
    """Find the transform from an EEG or MEG recording's head frame to the subject's MRI. It needs the `meg` extra.

    Args:
        recording: A file that MNE reads digitised points from, a Polhemus `.pos`, or MNE's `Raw`, `Info` or
            `DigMontage`. With `scan_fiducials`, it is an optical scan of the head instead.
        head: The subject's `-head.fif`, `lh.seghead` or `T1.mgz`; with `frame`, the volume that FreeSurfer was given.
        frame: The subject's `T1.mgz`.
        head_fiducials: The nasion, LPA and RPA on `head`, in place of ours: a `-fid.fif`, a landmark file, or names and
            positions in its own coordinates. They help with a defaced head.
        scan_fiducials: The same three on the optical scan, placed as they were for the recording. They define the
            head frame, so any error in them passes whole into the result.
        targets: As for `register`, in millimetres of surface RAS.
        tolerance_mm: As for `register`, but by default 5.
        same_person: As for `register`.
        corrections: As for `locate`, for `head`. Its corrected nasion and ear points are then the fiducials.
        model: A bundle, or its folder.

    Returns:
        The (4, 4) move from the recording's head frame to surface RAS, with its verdict and bound.

    Examples:
        >>> result = canthus.coregister("sample-dig.fif", "sample-head.fif")
        >>> result.trusted, result.mri_from_head_mm.shape
        (True, (4, 4))
        >>> written = result.save("sample-trans.fif")
    """
    with require_extra("meg", "co-registration"):
        import mne  # noqa: F401

    bundle = as_bundle(model)
    request = Request(
        targets=as_targets(targets, Frame(1.0, "RAS")), tolerance_mm=tolerance_mm, same_person=same_person
    )
    mri = mri_head(head, frame, head_fiducials, corrections, bundle)
    for name, target_mm in request.targets.items():
        check_distance(name, float(lengths(target_mm - mri.centre_mm)), 1.0)
    if scan_fiducials is None:
        result = _of_points(_as_digitisation(recording), mri, request)
    else:
        result = _of_optical_scan(read(recording), scan_fiducials, mri, request, bundle)
    input_files = files_among(recording, mri.scan, frame, head_fiducials, scan_fiducials, targets)
    return replace(result, input_files=input_files, weights_sha256=bundle.sha256)


def _as_digitisation(recording: Any) -> Digitisation:
    from canthus.io.digitisations.read import digitisation_of, read_digitisation

    if isinstance(recording, str | os.PathLike):
        return read_digitisation(Path(recording))
    try:
        return digitisation_of(recording, "the recording")
    except ValueError as error:
        raise InputError(f"the recording: {error}") from error


def _of_points(digitisation: Digitisation, head: MriHead, request: Request) -> Coregistration:
    if not len(digitisation.scalp_points_mm):
        raise InputError(f"{digitisation.name}: holds no digitised head-shape points or electrodes")
    doubts = tuple(f"The head {doubt}" for doubt in located_side(head.face).doubts) if head.face else ()
    with one_thread():
        fit = replace(fit_digitised(digitisation, head), same_person=request.same_person)
    return Coregistration(digitisation, head, fit, request, doubts)


def _of_optical_scan(scan: Scan, marks: Marks, head: MriHead, request: Request, bundle: Bundle) -> Coregistration:
    """Register face to face if both have one. If either has been defaced, the scan stands in for a stylus."""
    fiducials = given_fiducials(marks, scan)
    try:
        mm_per_unit = scan.mm_per_unit or mm_per_unit_of(fiducials)
        head_from_scan = head_from_own(fiducials * mm_per_unit) @ scaling(mm_per_unit)
    except ValueError as error:
        raise InputError(f"{scan.name}: {error}") from error
    points_mm = _upper_head_mm(move(head_from_scan, scan.points))
    digitisation = Digitisation(scan.name, move(head_from_scan, fiducials), points_mm, np.zeros((0, 3)))
    if head.face:
        with suppress(NoFaceError):
            result = register(scan, head.face, moving_units=mm_per_unit, same_person=request.same_person, model=bundle)
            # A brow and two ears can pass for a face.
            if result.trusted or (result.moving.face and result.moving.face.landmarks["nasal_tip"].observed):
                return Coregistration(
                    digitisation, head, OpticalFit(result, head_from_scan, head.mri_from_scan), request
                )
    return _of_points(digitisation, head, request)


def _upper_head_mm(points_mm: Floats) -> Floats:
    is_near = (lengths(points_mm - MID_BRAIN_MM) < _OPTICAL_REACH_MM) & (points_mm[:, 2] > _LOWEST_OPTICAL_MM)
    points_mm = points_mm[is_near]
    return points_mm[voxel_representatives(points_mm, _OPTICAL_SPACING_MM)] if len(points_mm) else points_mm
