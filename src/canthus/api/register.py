"""`canthus.register`"""

from collections.abc import Sequence
from dataclasses import replace

from canthus.api.sides import SideRequest, as_scan_or_face, states_its_unit
from canthus.api.sources import FilePath, Marks, Model, Source, Targets, as_bundle, as_marks, as_targets, files_among
from canthus.detection.face import Face
from canthus.detection.scale import KnownDistance, units_of_each
from canthus.landmark_names import with_our_names
from canthus.landmarks import LandmarkSet
from canthus.registration.register import register_sides
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.registration.side import Side
from canthus.registration.targets import check_targets
from canthus.system.cores import second_core, side_by_side
from canthus.system.threads import one_thread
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
    moving_distance: tuple[str, str, float] | None = None,
    fixed_distance: tuple[str, str, float] | None = None,
    moving_face: int | None = None,
    fixed_face: int | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    targets: Targets | None = None,
    tolerance_mm: float | None = None,
    same_person: bool = False,
    corrections: FilePath | None = None,
    model: Model = None,
) -> Registration:
    """Find the rigid motion that puts one scan of a person onto another, and say whether it can be trusted.

    Args:
        moving: The scan to move: anything that `locate` takes, or a `Face` from it, which is not located again.
        fixed: The scan to put it on, likewise.
        units: As for `locate`, for both sides. If only one side's file states its unit, as a CT does,
            this is for the other side alone.
        moving_units: The same for the moving side alone.
        fixed_units: The same for the fixed side alone.
        moving_landmarks: The user's own, for a scan with no face to find: a landmark file, or names and (3,) positions
            in the scan's coordinates. The two sides must share three names.
        fixed_landmarks: The same for the fixed side.
        moving_distance: As `known_distance` of `locate`. It is measured between the user's own landmarks if they have
            those names.
        fixed_distance: The same for the fixed side.
        moving_face: As `face` of `locate`.
        fixed_face: The same for the fixed side.
        include: Regions to keep the fit and the verdict to: a half such as "left", a name such as "forehead" or
            "left-cheek", "nasal_tip:30" for a ball of that many millimetres, or "x,y,z:30" for one about a point of
            the fixed scan.
        exclude: Regions to leave out of both.
        targets: Where the error matters, in the fixed scan's own coordinates: points, or landmarks as above.
        tolerance_mm: Withhold trust if the 95 % bound is over this at any target; with none, at the middle of the head.
            It replaces the default, which is 2.5 at the middle of the head.
        same_person: Vouch that both scans are of one person. That waives the test of identity, and nothing else.
        corrections: As for `locate`. A scan in which no face is found can then start from the points placed by hand.
        model: A bundle, or its folder.

    Returns:
        The (4, 4) `matrix` from the moving scan's own coordinates to the fixed scan's, with its verdict and bound.

    Raises:
        NoFaceError: A side, which the message names, has no face and no landmarks.
        UsageError: A target lies far outside the head, among other mistakes.

    Examples:
        >>> result = canthus.register("camera.ply", "mri.nii")
        >>> result.trusted, result.matrix.shape, result.mid_head_bound95_mm < 2.5
        (True, (4, 4), True)
        >>> written = result.save("camera.tfm", "camera.json")
    """
    moving, fixed = as_scan_or_face(moving), as_scan_or_face(fixed)
    moving_marks, fixed_marks = _marks_of_each(moving_landmarks, fixed_landmarks)
    moving_default, fixed_default = units_of_each(units, states_its_unit(moving), states_its_unit(fixed))
    moving_request = SideRequest(
        "moving",
        moving,
        moving_units or moving_default,
        moving_marks,
        KnownDistance(*moving_distance) if moving_distance else None,
        moving_face,
        corrections,
    )
    fixed_request = SideRequest(
        "fixed",
        fixed,
        fixed_units or fixed_default,
        fixed_marks,
        KnownDistance(*fixed_distance) if fixed_distance else None,
        fixed_face,
        corrections,
    )
    bundle = as_bundle(model)

    def side_of(given: SideRequest) -> Side:
        side = given.side(bundle)
        side.precompute(is_moving=given.role == "moving")
        return side

    with one_thread(), second_core():
        moving_side, fixed_side = side_by_side(lambda: side_of(moving_request), lambda: side_of(fixed_request))
        named_targets = as_targets(targets, fixed_side.frame)
        check_targets(named_targets, fixed_side)
        request = Request(
            include=include, exclude=exclude, targets=named_targets, tolerance_mm=tolerance_mm, same_person=same_person
        )
        result = register_sides(moving_side, fixed_side, request, bundle.calibration)
    input_files = files_among(moving, fixed, moving_landmarks, fixed_landmarks, targets)
    return replace(result, input_files=input_files, weights_sha256=bundle.sha256)


def _marks_of_each(moving: Marks | None, fixed: Marks | None) -> list[LandmarkSet | None]:
    """Return each side's landmarks. Farkas's names become ours, unless both sides have the user's own."""
    sides = [as_marks(moving), as_marks(fixed)]
    return sides if all(sides) else [marks and with_our_names(marks) for marks in sides]
