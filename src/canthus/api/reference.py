"""Register many frames to one image, which is prepared once."""

from collections.abc import Sequence

from canthus.api.sides import SideRequest, as_scan_or_face
from canthus.api.sources import Marks, Model, Source, Targets, as_bundle, as_marks, as_scan, as_targets
from canthus.detection.face import Face
from canthus.registration.follow import Follower
from canthus.registration.register import register_sides
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.system.threads import one_thread, second_core
from canthus.units import Units, stated_mm_per_unit


class Reference:
    """The fixed side of many registrations. The arguments are those of `canthus.register`.

    It remembers the last trusted pose, so give it one camera's frames, in order, from one thread.
    """

    def __init__(
        self,
        fixed: Source | Face,
        units: Units = "auto",
        *,
        landmarks: Marks | None = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        targets: Targets | None = None,
        tolerance_mm: float | None = None,
        model: Model = None,
    ) -> None:
        self._bundle = as_bundle(model)
        with one_thread():
            self._fixed = SideRequest("fixed", as_scan_or_face(fixed), units, as_marks(landmarks)).side(self._bundle)
        named_targets = as_targets(targets, self._fixed.frame)
        self._request = Request(include=include, exclude=exclude, targets=named_targets, tolerance_mm=tolerance_mm)
        self._follower: Follower | None = None

    def register(self, frame: Source, units: Units = "auto") -> Registration:
        """Start from the last pose while the verdict holds, and find the face afresh when it does not.

        Raises:
            NoFaceError: The frame has no face. The next is searched afresh.
        """
        scan, follower, self._follower = as_scan(frame), self._follower, None
        with one_thread(), second_core():
            stated = scan.mm_per_unit if units == "auto" else stated_mm_per_unit(units)
            is_same_unit = follower and units != "unknown" and stated in (None, follower.mm_per_unit)
            if follower and is_same_unit and (followed := follower.follow(scan)):
                self._follower = follower
                return followed
            result = register_sides(SideRequest("moving", scan, units).side(self._bundle), self._fixed, self._request)
            self._follower = Follower(result) if result.trusted else None
            return result
