"""`locate` and `register`: they take whatever the user has, and hand the work down."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

from canthus.detection.face import Face
from canthus.detection.locate import KnownDistance, Method, locate_in
from canthus.errors import UsageError
from canthus.geometry.threads import second_core
from canthus.registration.register import register_sides
from canthus.registration.result import Registration
from canthus.sources import Marks, Model, SideRequest, Source, as_bundle, as_scan, one_thread
from canthus.units import Units


def locate(
    source: Source,
    units: Units = "auto",
    *,
    method: Method = "fit",
    face: int = 1,
    known_distance: tuple[str, str, float] | None = None,
    model: Model = None,
) -> Face:
    """Find the landmarks of a face in any pose.

    Args:
        source: A path, an (N, 3) array, or the `Scan` from `read`.
        units: "mm", "cm", "m", "in" or millimetres per unit. "auto" recognises the unit from the face's size,
            and estimates the scale if none fits; "unknown" goes straight to the estimate.
        method: "fit" gives all landmarks, from the fitted face model. "paper" gives the fused experts' five.
        face: Which face to take when there are several, the clearest being 1.
        known_distance: Two landmarks' names and the millimetres between them, to fix an unscaled scan's scale.
        model: A bundle, or its folder. By default, the shipped one.

    Raises:
        NoFaceError: The surface holds no face.
        InputError: The source or the model cannot be read.
    """
    if method not in get_args(Method):
        raise UsageError(f"method must be {' or '.join(get_args(Method))}, not {method!r}")
    scan, bundle = as_scan(source), as_bundle(model)
    with one_thread(), second_core():
        return locate_in(scan, units, bundle, method, face, KnownDistance(*known_distance) if known_distance else None)


def register(
    moving: Source | Face,
    fixed: Source | Face,
    units: Units = "auto",
    *,
    moving_units: Units | None = None,
    fixed_units: Units | None = None,
    moving_landmarks: Marks | None = None,
    fixed_landmarks: Marks | None = None,
    exclude: Sequence[str] = (),
    model: Model = None,
) -> Registration:
    """Find the rigid motion that puts one scan of a person onto another, and say whether it can be trusted.

    Args:
        moving, fixed: Anything that `locate` takes, or a `Face` from it, which is not located again.
        units: As for `locate`, for both sides.
        moving_units, fixed_units: The same for one side.
        moving_landmarks, fixed_landmarks: The user's own, for a scan with no face to find: a landmark file, or
            names and positions in the scan's coordinates. The two sides must share three names.
        exclude: Regions to leave out of the fit: "left", "right", "upper", "lower", "nasal_tip:30" for a ball
            of that many millimetres, or "x,y,z:30" for one about a point of the fixed scan.
        model: A bundle, or its folder.

    Raises:
        NoFaceError: A side, which the message names, has no face and no landmarks.
    """
    bundle = as_bundle(model)
    requests = (
        SideRequest.of("moving", moving, moving_units or units, moving_landmarks),
        SideRequest.of("fixed", fixed, fixed_units or units, fixed_landmarks),
    )
    with one_thread(), second_core(), ThreadPoolExecutor(2) as pool:
        moving_side, fixed_side = pool.map(
            lambda request: request.side(bundle).warmed(is_moving=request.role == "moving"), requests
        )
        return register_sides(moving_side, fixed_side, exclude)
