"""Register many frames to one image, which is prepared once."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from canthus.api.read import ReadOptions, read
from canthus.api.sides import SideRequest, as_scan_or_face
from canthus.api.sources import FilePath, Marks, Model, Source, Targets, as_bundle, as_marks, as_targets, files_among
from canthus.detection.face import Face
from canthus.detection.prepare import FEWEST_POINTS
from canthus.detection.scale import given_mm_per_unit
from canthus.errors import CanthusError, NoFaceError, UsageError
from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move, scale_of
from canthus.geometry.sampling import in_ball
from canthus.io.companions import files_of
from canthus.io.folders import find_scans
from canthus.io.frame_folders import frames_in, timestamp_of
from canthus.registration.follow import Follower
from canthus.registration.pair import Pair
from canthus.registration.register import register_pair
from canthus.registration.request import Request
from canthus.registration.result import Registration
from canthus.registration.side import Side
from canthus.registration.targets import check_targets
from canthus.report.frames import FrameRow, Tracked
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
    """The fixed side of many registrations, which is prepared once.

    It remembers the last trusted pose, so give it one camera's frames, in order, from one thread.

    Args:
        fixed: As for `canthus.register`.
        units: The fixed scan's, as for `locate`.
        landmarks: As `fixed_landmarks` of `canthus.register`.
        include: As for `canthus.register`.
        exclude: As for `canthus.register`.
        targets: As for `canthus.register`.
        tolerance_mm: As for `canthus.register`.
        same_person: As for `canthus.register`.
        start: As for `reset`.
        corrections: As for `locate`, for the fixed scan.
        model: A bundle, or its folder.

    Examples:
        >>> reference, points = canthus.Reference("mri.nii"), canthus.read("camera.ply").points
        >>> [reference.register(points + shift).followed for shift in (0, 1)]
        [False, True]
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
        self._input_files = files_among(given.source, landmarks, targets)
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

        Args:
            frame: Anything that `read` takes, such as an (N, 3) array, in which NaN is allowed.
            units: The frame's, as for `locate`. Once a frame is trusted, its unit is kept.

        Returns:
            The frame's registration to the fixed scan.

        Raises:
            NoFaceError: The frame has no face. The next is searched afresh, beginning where the face last was.
        """
        scan, follower, self._follower = read(frame), self._follower, None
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
        return replace(result, input_files=scan.input_files + self._input_files, weights_sha256=self._bundle.sha256)

    def track(
        self,
        frames: FilePath | Iterable[Source],
        units: Units = "auto",
        *,
        force: bool = False,
        on_progress: Callable[[], object] = lambda: None,
        **options: Unpack[ReadOptions],
    ) -> Tracked:
        """Register a series of frames in turn. One that has no face or cannot be read gets its row, and the rest go on.

        Args:
            frames: A folder of one camera's clouds or depth images, or the frames themselves, in order.
            units: The frames', as for `locate`.
            force: Give the matrix of a frame that is not trusted too.
            on_progress: A function to call with no arguments as each frame is done.
            options: As for `read`, such as the depth images' `intrinsics`.

        Returns:
            A row for each frame, with its verdict and its (4, 4) matrix.

        Examples:
            >>> tracked = canthus.Reference("mri.nii").track(["camera.ply", "camera.ply"])
            >>> tracked
            2 of 2 frames trusted; 1 followed from the frame before.
            >>> written = tracked.save("poses.csv")
        """
        if isinstance(frames, str | os.PathLike):
            listing = find_scans([Path(frames)], has_intrinsics=options.get("intrinsics") is not None)
            frames = frames_in(Path(frames), listing, self._input_files)
        rows, input_files = [], list(self._input_files)
        for number, frame in enumerate(frames, 1):
            path = Path(frame) if isinstance(frame, str | os.PathLike) else None
            name = str(path or f"frame {number}")
            try:
                row = FrameRow.of(name, self.register(read(frame, **options), units), force)
            except CanthusError as error:
                row = FrameRow(name, False, [str(error)])
            rows.append(replace(row, timestamp=timestamp_of(path) if path else None))
            input_files += files_among(files_of(path, options.get("intrinsics")) if path else frame)
            on_progress()
        return Tracked(rows=rows, input_files=tuple(input_files), weights_sha256=self._bundle.sha256)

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
        """Look for the face where it last was. That is quicker than the room, and a bystander is not in the way."""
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
