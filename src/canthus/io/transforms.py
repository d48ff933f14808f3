"""Saved transforms: our JSON, a bare 4 x 4 text matrix, and ITK's `.tfm`."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from canthus.errors import InputError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move, rigid, scaling
from canthus.io.documents import read_document
from canthus.io.failures import reading
from canthus.io.table import read_table
from canthus.landmarks import LandmarkSet
from canthus.scan import Scan, Space, lps_flip

KIND = "canthus-transform"


@dataclass(frozen=True)
class Frame:
    """What is known of one end of a transform."""

    mm_per_unit: float | None = None
    space: Space | None = None


@dataclass(frozen=True, eq=False)
class Transform:
    fixed_from_moving: Floats
    moving: Frame | None = None
    """None for a bare matrix, which is applied to the numbers as they stand."""
    fixed: Frame | None = None
    trusted: bool = True

    def inverse(self) -> "Transform":
        return Transform(np.linalg.inv(self.fixed_from_moving), self.fixed, self.moving, self.trusted)

    def _from(self, space: Space | None) -> Floats:
        """The matrix for points in `space`; points that state none are taken to lie with the moving scan."""
        if self.moving is None or space is None:
            return self.fixed_from_moving
        return self.fixed_from_moving @ lps_flip(self.moving.space) @ lps_flip(space)

    def of_scan(self, scan: Scan) -> Scan:
        matrix = self._from(scan.space)
        if scan.mm_per_unit and self.moving and self.moving.mm_per_unit:
            matrix = matrix @ scaling(scan.mm_per_unit / self.moving.mm_per_unit)
        with np.errstate(invalid="ignore"):  # infinite points stay unusable
            points = move(matrix, scan.points)
        return Scan(
            points, scan.triangles, scan.colours, scan.name, space=self.fixed.space if self.fixed else scan.space
        )

    def of_landmarks(self, marks: LandmarkSet) -> LandmarkSet:
        if self.moving and self.moving.mm_per_unit:
            marks = marks.in_units_of(self.moving.mm_per_unit)
        moved = marks.moved(self._from(marks.space))
        scale = float(np.cbrt(abs(np.linalg.det(self.fixed_from_moving))))
        mm_per_unit = marks.mm_per_unit and marks.mm_per_unit / scale
        return replace(moved, mm_per_unit=mm_per_unit, space=self.fixed.space if self.fixed else marks.space)


def matrix_text(transform: Transform) -> str:
    """Four rows of four, as CloudCompare reads them."""
    return "".join(" ".join(map(repr, row)) + "\n" for row in transform.fixed_from_moving.tolist())


def itk_text(transform: Transform) -> str:
    """ITK's transforms are in LPS, and map the fixed side to the moving one."""
    moving, fixed = (lps_flip(frame.space if frame else None) for frame in (transform.moving, transform.fixed))
    matrix = moving @ np.linalg.inv(transform.fixed_from_moving) @ fixed
    parameters = " ".join(map(repr, [*matrix[:3, :3].ravel().tolist(), *matrix[:3, 3].tolist()]))
    return (
        "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
        f"Parameters: {parameters}\nFixedParameters: 0 0 0\n"
    )


TRANSFORM_WRITERS = {".txt": matrix_text, ".tfm": itk_text}


def _read_itk(path: Path) -> Transform:
    text = path.read_text("utf-8-sig")
    kinds = re.findall(r"^Transform: (\w+)", text, re.MULTILINE)
    if len(kinds) != 1 or not re.fullmatch(r"(AffineTransform|MatrixOffsetTransformBase)_\w+_3_3", kinds[0]):
        raise ValueError("it must hold one three-dimensional AffineTransform")
    values, centre = (
        np.array(re.findall(rf"^{key}:(.*)", text, re.MULTILINE)[0].split(), float)
        for key in ("Parameters", "FixedParameters")
    )
    linear = values[:9].reshape(3, 3)
    moving_from_fixed = rigid(linear, values[9:].reshape(3) + centre - linear @ centre)
    return Transform(moving_from_fixed, Frame(space="LPS"), Frame(space="LPS")).inverse()


def _read_matrix(path: Path) -> Transform:
    return Transform(read_table(path).numbers([0, 1, 2, 3]))


def _read_json(path: Path) -> Transform:
    fields = read_document(path, KIND)
    ends: list[dict[str, Any] | None] = [fields.get("moving"), fields.get("fixed")]
    moving, fixed = (Frame(end.get("mm_per_unit"), end.get("space")) if end else None for end in ends)
    return Transform(np.array(fields["matrix"], float), moving, fixed, fields.get("trusted", True) is True)


def read_transform(path: Path) -> Transform:
    readers = {".json": _read_json, ".txt": _read_matrix, ".tfm": _read_itk}
    if (reader := readers.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: unknown kind of transform; the extension should be one of {' '.join(readers)}")
    with reading(path, "a transform"):
        transform = reader(path)
        matrix = transform.fixed_from_moving
        if matrix.shape != (4, 4) or not np.allclose(matrix[3], [0, 0, 0, 1]) or not abs(np.linalg.det(matrix)) > 0:
            raise ValueError("expected an invertible 4 x 4 matrix whose last row is 0 0 0 1")
        return transform
