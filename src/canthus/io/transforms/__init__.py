"""Saved transforms: our JSON, a bare 4 x 4 text matrix, and ITK's `.tfm`."""

from pathlib import Path

import numpy as np

from canthus.errors import InputError
from canthus.geometry.arrays import Floats
from canthus.io.documents import read_document
from canthus.io.failures import reading
from canthus.io.frame_fields import frame_of
from canthus.io.tables.layout import parse_table
from canthus.io.transforms.itk import SIGNATURE, itk_text, read_itk
from canthus.io.transforms.transform import Transform

KIND = "canthus-transform"


def matrix_text(transform: Transform) -> str:
    """Four rows of four, as CloudCompare reads them."""
    return "".join(" ".join(map(repr, row)) + "\n" for row in transform.fixed_from_moving.tolist())


TRANSFORM_WRITERS = {".txt": matrix_text, ".tfm": itk_text}


def _read_text(path: Path) -> Transform:
    text = path.read_text("utf-8-sig", errors="replace")
    return read_itk(path) if text.startswith(SIGNATURE) else Transform(parse_table(text).numbers([0, 1, 2, 3]))


def _read_json(path: Path) -> Transform:
    fields = read_document(path, KIND)
    moving, fixed = (frame_of(fields[end]) if fields.get(end) else None for end in ("moving", "fixed"))
    return Transform(np.array(fields["matrix"], float), moving, fixed, fields.get("trusted", True) is True)


def check_matrix(matrix: Floats) -> None:
    is_affine = matrix.shape == (4, 4) and np.isfinite(matrix).all() and np.allclose(matrix[3], [0, 0, 0, 1])
    if not is_affine or np.linalg.det(matrix) == 0:
        raise ValueError("expected an invertible 4 x 4 matrix whose last row is 0 0 0 1")


def read_transform(path: Path) -> Transform:
    readers = {".json": _read_json, ".txt": _read_text, ".tfm": read_itk}
    if (reader := readers.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: unknown kind of transform; the extension should be one of {' '.join(readers)}")
    with reading(path, "a transform"):
        transform = reader(path)
        check_matrix(transform.fixed_from_moving)
        return transform
