"""The user's MRI as MNE sees it: in FreeSurfer's surface RAS, with its three fiducials."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from canthus.api.locate import locate
from canthus.api.read import read
from canthus.api.sources import FilePath, Marks, Source, as_marks
from canthus.detection.face import Face
from canthus.detection.prepare import Prepared, prepare
from canthus.errors import InputError, NoFaceError, UsageError
from canthus.frames import lps_flip
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import move
from canthus.io.digitisations.digitisation import FIDUCIALS, fiducials_among
from canthus.model.loading import Bundle
from canthus.registration.meg.head import MriHead
from canthus.scan import Scan
from canthus.system.extras import require_extra

_MOST_FRAME_GAP_MM = 1.5  # the median between the skins of one image, before and after FreeSurfer resampled it


def _own_frame(scan: Scan) -> Floats:
    if scan.freesurfer_from_scan is None:
        raise UsageError(
            f"{scan.name}: MNE needs FreeSurfer's surface RAS, which this file does not give; use the subject's "
            "bem/*-head.fif, surf/lh.seghead or mri/T1.mgz, or give T1.mgz as the frame of coreg"
        )
    return scan.freesurfer_from_scan


def _surface(prepared: Prepared, mri_from_scan: Floats) -> Cloud:
    mm_per_unit = float(np.cbrt(abs(np.linalg.det(mri_from_scan))))
    return Cloud(prepared.surface_in(mri_from_scan, mm_per_unit))


def _borrowed_frame(scan: Scan, conformed: Scan) -> Floats:
    """The two files must be in one scanner's coordinates, and their skins show whether they are."""
    if scan.space is None or scan.mm_per_unit != conformed.mm_per_unit:
        raise UsageError(f"{scan.name}: only a volume can take its frame from {conformed.name}, which must be T1.mgz")
    mri_from_scan = _own_frame(conformed) @ lps_flip(conformed.space) @ lps_flip(scan.space)
    gaps_mm = _surface(prepare(conformed), _own_frame(conformed)).nearest(move(mri_from_scan, scan.points[::50]))[0]
    if np.median(gaps_mm) > _MOST_FRAME_GAP_MM:
        raise InputError(
            f"{scan.name}: lies {np.median(gaps_mm):.0f} mm from {conformed.name}, so FreeSurfer was run on "
            "another image, or this one has been moved since"
        )
    return mri_from_scan


def given_fiducials(marks: Marks, scan: Scan) -> Floats:
    """(3, 3), in the scan's own coordinates."""
    positions = {name: mark.position for name, mark in as_marks(marks).on(scan.frame()).landmarks.items()}
    try:
        return fiducials_among(positions)
    except ValueError:
        raise UsageError(f"{scan.name}: its fiducials must include those named nasion, LPA and RPA") from None


def located_fiducials(face: Face) -> Floats:
    """(3, 3), in the scan's own coordinates."""
    if missing := set(FIDUCIALS) & face.replaced_landmarks.keys() - face.landmarks.keys():
        raise UsageError(f"{face.scan.name}: the fiducial {min(missing)} was marked as missing; place it again")
    if not set(FIDUCIALS) <= face.landmarks.keys():
        raise UsageError("fiducials need the nasion and the preauricular points, which --method paper does not give")
    return np.array([face.landmarks[name].position for name in FIDUCIALS])


def fiducials_file(face: Face) -> bytes:
    """The contents of a `-fid.fif`."""
    with require_extra("meg", "writing FIF"):
        from canthus.io.fif import fiducials_bytes

    return fiducials_bytes(move(_own_frame(face.scan), located_fiducials(face)))


def _fiducials_mm(marks: Marks, scan: Scan, mri_from_scan: Floats) -> Floats:
    if isinstance(marks, str | Path) and Path(marks).suffix.lower() == ".fif":
        from canthus.io.fif import read_fiducials_mm

        return read_fiducials_mm(Path(marks))
    return move(mri_from_scan, given_fiducials(marks, scan))


def mri_head(
    head: Source | Face, frame: Source | None, fiducials: Marks | None, corrections: FilePath | None, bundle: Bundle
) -> MriHead:
    """A head with no face, as after defacing, has only the fiducials that the user gives."""
    face, scan = (head, head.scan) if isinstance(head, Face) else (None, read(head))
    mri_from_scan = _own_frame(scan) if frame is None else _borrowed_frame(scan, read(frame))
    with suppress(NoFaceError):
        face = face or locate(scan, corrections=corrections, model=bundle)
    if face and "nasion" in face.landmarks and not face.landmarks["nasion"].observed:
        face = None  # it was inferred from the brow and ears that defacing left
    if fiducials is None:
        fiducials_mm = move(mri_from_scan, located_fiducials(face)) if face else None
    else:
        fiducials_mm = _fiducials_mm(fiducials, scan, mri_from_scan)
    prepared = face.prepared if face else prepare(scan)
    return MriHead(scan, prepared, mri_from_scan, _surface(prepared, mri_from_scan), fiducials_mm, face)
