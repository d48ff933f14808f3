"""ITK's text transforms, which 3D Slicer uses. They are in LPS, and map the fixed side to the moving one."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from canthus.frames import Frame
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import rigid
from canthus.io.frame_fields import frame_fields, frame_of
from canthus.io.transforms.transform import SLICER_FRAME, Transform
from canthus.system.extras import require_extra

SIGNATURE = "#Insight Transform File"
_FRAMES_COMMENT = "#canthus "  # ITK skips it; it lets us put the file on points that state no space or unit
_AFFINE = re.compile(r"(AffineTransform|MatrixOffsetTransformBase)_\w+_3_3")


def itk_text(transform: Transform) -> str:
    moving, fixed = transform.moving or Frame(), transform.fixed or Frame()
    matrix = moving.slicer_from_own @ np.linalg.inv(fixed.slicer_from_own @ transform.fixed_from_moving)
    parameters = " ".join(map(repr, [*matrix[:3, :3].ravel().tolist(), *matrix[:3, 3].tolist()]))
    frames = json.dumps({"moving": frame_fields(moving), "fixed": frame_fields(fixed)})
    return (
        f"{SIGNATURE} V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
        f"Parameters: {parameters}\nFixedParameters: 0 0 0\n{_FRAMES_COMMENT}{frames}\n"
    )


def read_itk(path: Path) -> Transform:
    text = path.read_text("utf-8-sig")
    kinds = re.findall(r"^Transform: (\w+)", text, re.MULTILINE)
    if not kinds or not all(kind.endswith("_3_3") for kind in kinds):
        raise ValueError("it holds no three-dimensional transform")
    if len(kinds) > 1 and not kinds[0].startswith("CompositeTransform"):
        raise ValueError(f"it holds {len(kinds)} separate transforms; save the one that is wanted")
    moving_from_fixed = _affine(text) if _AFFINE.fullmatch(kinds[0]) else _through_simpleitk(path, kinds[0])
    moving = fixed = SLICER_FRAME
    if comment := re.search(f"^{_FRAMES_COMMENT}(.*)", text, re.MULTILINE):
        moving, fixed = (frame_of(json.loads(comment[1])[end]) for end in ("moving", "fixed"))
    return Transform(np.linalg.inv(moving_from_fixed @ fixed.slicer_from_own) @ moving.slicer_from_own, moving, fixed)


def _affine(text: str) -> Floats:
    """The kind that we write, which must open without the volumes extra."""
    values, centre = (
        np.array(re.findall(rf"^{key}:(.*)", text, re.MULTILINE)[0].split(), float)
        for key in ("Parameters", "FixedParameters")
    )
    linear = values[:9].reshape(3, 3)
    return rigid(linear, values[9:].reshape(3) + centre - linear @ centre)


def _through_simpleitk(path: Path, kind: str) -> Floats:
    with require_extra("volumes", f"{path}: reading a {kind.partition('_')[0]}"):
        import SimpleITK

    itk: Any = SimpleITK
    try:
        transform = itk.ReadTransform(str(path))
    except RuntimeError:
        raise ValueError(f"its {kind} is damaged, or is unknown to ITK") from None
    if not transform.IsLinear():
        raise ValueError("it bends space, and only a rigid or affine transform can be applied")
    origin, *axis_ends = np.array([transform.TransformPoint(point) for point in np.eye(4, 3, k=-1).tolist()])
    return rigid(np.transpose(axis_ends - origin), origin)
