"""Register many frames to one image, which is prepared once."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from canthus.api.sides import SideRequest, as_scan_or_face
from canthus.api.sources import FilePath, Marks, Model, Source, Targets, as_bundle, as_marks, as_scan, as_targets
from canthus.detection.face import Face
from canthus.detection.prepare import FEWEST_POINTS
from canthus.detection.scale import given_mm_per_unit
from canthus.errors import NoFaceError, UsageError
from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, scale_of
from canthus.geometry.sampling import in_ball
from canthus.registration.follow import Follower
from canthus.registration.pair import Pair
from canthus.registration.register import register_pair
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.registration.side import Side
from canthus.registration.targets import check_targets
from canthus.scan import Scan
from canthus.system.cores import second_core
from canthus.system.threads import one_thread
from canthus.units import Units, named_unit

_NEARBY_MM = 200.0  # of where the face last was
_MOST_OFF_CENTRE_MM = 90.0  # a face farther from there than this may have been cut by that ball


class _Place(NamedTuple):
    """Where the face is expected, in the frames' own coordinates, and their unit."""

    centre: Floats
    mm_per_unit: float


class Reference:
    """The fixed side of many registrations. `start` is as for `reset`, and the rest are as for `canthus.register`.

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
        same_person: bool = False,
        start: ArrayLike | None = None,
        corrections: FilePath | None = None,
        model: Model = None,
    ) -> None:
        self._bundle = as_bundle(model)
        given = SideRequest("fixed", as_scan_or_face(fixed), units, as_marks(landmarks), corrections=corrections)
        with one_thread():
            self._fixed = given.side(self._bundle)
        named_targets = as_targets(targets, self._fixed.frame)
        check_targets(named_targets, self._fixed)
        self._request = Request(
            include=include, exclude=exclude, targets=named_targets, tolerance_mm=tolerance_mm, same_person=same_person
        )
        self.reset(start)

    @property
    def frame(self) -> Frame:
        """The fixed scan's unit and space."""
        return self._fixed.frame

    @property
    def notes(self) -> list[str]:
        """What the user should know of the fixed scan."""
        return self._fixed.notes("fixed")

    @property
    def targets(self) -> dict[str, Floats]:
        return dict(self._request.targets)

    def reset(self, start: ArrayLike | None = None) -> None:
        """Forget the last pose and the frames' unit, as for another camera.

        Args:
            start: Roughly the next frame's `matrix`. It gives the unit, and says where to look first, which chooses
                among several faces. The pose is still found and judged afresh.
        """
        self._follower: Follower | None = None
        self._place = None if start is None else self._place_of(_as_pose(start))

    def register(self, frame: Source, units: Units = "auto") -> Registration:
        """Start from the last pose while the verdict holds, and find the face afresh when it does not.

        Raises:
            NoFaceError: The frame has no face. The next is searched afresh, beginning where the face last was.
        """
        scan, follower, self._follower = as_scan(frame), self._follower, None
        stated, place = given_mm_per_unit(scan, units), self._place
        if units == "unknown" or (place and stated and not np.isclose(stated, place.mm_per_unit)):
            follower = place = None
        with one_thread(), second_core():
            if follower and (result := follower.follow(scan)):
                self._follower = follower
            else:
                result = self._find(scan, units, place)
                self._follower = Follower(result) if result.trusted else None
        if result.trusted:
            self._place = self._place_of(result.matrix)
        return result

    def _place_of(self, fixed_from_frame: Floats) -> _Place:
        mm_per_unit = self._fixed.mm_per_unit * scale_of(fixed_from_frame)
        centre = move(np.linalg.inv(fixed_from_frame) @ self._fixed.scan_from_local, np.zeros(3))
        return _Place(centre, named_unit(mm_per_unit) or mm_per_unit)

    def _find(self, scan: Scan, units: Units, place: _Place | None) -> Registration:
        side = place and self._side_near(scan, place)
        side = side or SideRequest("moving", scan, place.mm_per_unit if place else units).side(self._bundle)
        # It is always the frame that is probed, since following probes the next frames at the same places.
        return register_pair(Pair(side, self._fixed, self._request, self._bundle.calibration, is_reversed=False))

    def _side_near(self, scan: Scan, place: _Place) -> Side | None:
        """Quicker than searching the room, and a bystander is not in the way."""
        points = in_ball(scan.points, place.centre, _NEARBY_MM / place.mm_per_unit)
        central = in_ball(points, place.centre, _MOST_OFF_CENTRE_MM / place.mm_per_unit)
        if scan.triangles is None and len(central) >= FEWEST_POINTS:
            with suppress(NoFaceError):
                near = replace(scan, points=points, colours=None, assumed_depth_step_mm=None)
                side = SideRequest("moving", near, place.mm_per_unit).side(self._bundle)
                if lengths(move(side.local_from_scan, place.centre)) < _MOST_OFF_CENTRE_MM:
                    return replace(side, scan=scan)
        return None


def _as_pose(matrix: ArrayLike) -> Floats:
    pose = np.asarray(matrix, float)
    if pose.shape != (4, 4) or not np.isfinite(pose).all() or not np.linalg.det(pose) > 0:
        raise UsageError("a starting pose is a (4, 4) matrix from a frame to the fixed scan, with no mirroring")
    return pose
