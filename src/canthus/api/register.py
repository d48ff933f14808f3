"""`canthus.register`"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from canthus.api.sources import Marks, Model, SideRequest, Source, as_bundle, one_thread
from canthus.detection.face import Face
from canthus.registration.register import register_sides
from canthus.registration.result import Registration
from canthus.system.threads import second_core
from canthus.units import Units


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
