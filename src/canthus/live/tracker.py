"""From a depth frame to what is sent for it: its state, and its pose only if that is trusted."""

import json
import time
import zlib
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pyigtl import StringMessage, TransformMessage

from canthus.api.reference import Reference
from canthus.errors import CanthusError, NoFaceError, UsageError, one_line
from canthus.frames import Frame, lps_flip
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import scale_of, scaling
from canthus.io.scans.camera import Camera
from canthus.io.scans.depth import depth_scan
from canthus.live.plus import Orientation, as_captured
from canthus.live.wire import DepthFrame

POSE_DEVICE, FILE_POSE_DEVICE, STATE_DEVICE = "CameraToRas", "CameraFileToRas", "CanthusState"
FRESH_SECONDS = 0.5
"""How long a pose holds with no newer frame."""

State = Literal["trusted", "not trusted", "no face", "unusable frame", "searching", "no frames", "stopped"]

_MOST_REASONS = 10
_FRAMES_REMEMBERED = 16  # a frozen camera may go round the few frames in its buffers
_MOST_TARGET_BYTES = 50_000  # a STRING holds 65,535


@dataclass(frozen=True, eq=False)
class Update:
    state: State
    timestamp: float | None = None
    """The frame's. None stands for now."""
    reasons: list[str] = field(default_factory=list)
    ras_from_camera: Floats | None = None
    mid_head_bound95_mm: float | None = None
    target_bounds95_mm: dict[str, float] = field(default_factory=dict)
    scale: float | None = None
    """The factor on the frame that would fit best. The pose leaves it out."""
    same_person: bool = False
    notes: list[str] = field(default_factory=list)

    def packed(self) -> bytes:
        valid_until = round(time.time() + FRESH_SECONDS, 3) if self.state == "trusted" else None
        fields = {
            "state": self.state,
            "reasons": self.reasons[:_MOST_REASONS],
            "mid_head_bound95_mm": self.mid_head_bound95_mm,
            "target_bounds95_mm": self.target_bounds95_mm,
            "scale": self.scale,
            "same_person": self.same_person,
            "notes": self.notes,
            "valid_until": valid_until,
        }
        # With accents escaped, since pyigtl fails on any text but ASCII.
        state = StringMessage(json.dumps(fields), self.timestamp, STATE_DEVICE).pack()
        bound_mm = str(self.mid_head_bound95_mm)
        return self._poses({"TransformStatus": "OK", "ValidUntil": str(valid_until), "Bound95Mm": bound_mm}) + bytes(
            state
        )

    def withdrawal(self) -> bytes:
        """Return its pose again, marked as invalid. Slicer keeps the last of each, and copies the mark to its node."""
        return self._poses({"TransformStatus": "INVALID", "ValidUntil": "0", "Bound95Mm": "inf"})

    def _poses(self, metadata: dict[str, str]) -> bytes:
        if self.ras_from_camera is None:
            return b""
        # Slicer takes a mesh's file for LPS, and so negates x and y as it loads one.
        poses = {POSE_DEVICE: self.ras_from_camera, FILE_POSE_DEVICE: self.ras_from_camera @ lps_flip("RAS")}
        messages = [TransformMessage(pose, self.timestamp, device) for device, pose in poses.items()]
        for message in messages:
            message.header_version, message.metadata = 2, metadata
        return b"".join(message.pack() for message in messages)


def ras_mm_from_own(frame: Frame) -> Floats:
    """(4, 4), from a scan's own coordinates to where 3D Slicer shows it, and into millimetres if it is not in them."""
    ras_from_own = lps_flip("RAS") @ frame.slicer_from_own
    return scaling((frame.mm_per_unit or 1) / scale_of(ras_from_own)) @ ras_from_own


@dataclass(frozen=True)
class Tracker:
    reference: Reference
    camera: Camera | None = None
    depth_scale_mm: float | None = None
    orientation: Orientation = "MF"
    _first_seen: OrderedDict[int, float] = field(default_factory=OrderedDict)
    """When each recent frame's checksum first came."""

    def __post_init__(self) -> None:
        if len(json.dumps(dict.fromkeys(self.reference.targets, 1000.001))) > _MOST_TARGET_BYTES:
            raise UsageError("there are more targets than one OpenIGTLink message can hold")

    def _is_frozen(self, frame: DepthFrame) -> bool:
        """A live camera's noise never repeats, but a server may pass on one frame twice while it waits for the next."""
        first_seen = self._first_seen.setdefault(zlib.crc32(np.ascontiguousarray(frame.steps).data), time.monotonic())
        if len(self._first_seen) > _FRAMES_REMEMBERED:
            self._first_seen.popitem(last=False)
        return bool(time.monotonic() - first_seen > FRESH_SECONDS and frame.steps.any())

    def update(self, frame: DepthFrame) -> Update:
        if (camera := self.camera or frame.camera) is None:
            return Update(
                "unusable frame", frame.timestamp, ["The camera's intrinsics are unknown; give --intrinsics."]
            )
        if self._is_frozen(frame):
            return Update("unusable frame", frame.timestamp, ["The camera keeps sending an old frame; restart it."])
        try:
            result = self.reference.register(
                depth_scan(as_captured(frame.steps, self.orientation), camera, self.depth_scale_mm, "the frame")
            )
        except NoFaceError as error:
            return Update("no face", frame.timestamp, [str(error)])
        except CanthusError as error:
            return Update("unusable frame", frame.timestamp, [str(error)])
        except Exception as error:  # one bad frame must never stop the rest
            return Update("unusable frame", frame.timestamp, [f"the frame: {one_line(error)}"])
        scale, vouched = round(result.evidence.scale, 4), result.same_person
        if not result.trusted:
            return Update("not trusted", frame.timestamp, result.reasons, scale=scale, same_person=vouched)
        return Update(
            "trusted",
            frame.timestamp,
            ras_from_camera=ras_mm_from_own(self.reference.frame) @ result.matrix,
            mid_head_bound95_mm=round(result.mid_head_bound95_mm, 3),
            target_bounds95_mm={name: round(mm, 3) for name, mm in result.target_bounds95_mm.items()},
            scale=scale,
            same_person=vouched,
            notes=result.notes,
        )
