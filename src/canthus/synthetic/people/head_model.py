"""A linear model of heads, and its `.npz` file."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from canthus.errors import InputError, one_line
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.blend import Blend
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import move
from canthus.landmarks import FIVE, NAMES, upright_from_five
from canthus.synthetic.people.ict_landmarks import ict_landmarks

SMALL_HEAD_MODEL = Path(__file__).with_name("small_head.npz")


@dataclass(frozen=True, eq=False)
class HeadModel:
    neutral: Floats
    """(V, 3)"""
    triangles: Indices
    exposed: Mask
    """(F,), False for triangles hidden inside the neutral head."""
    identity: Floats
    """(K, V, 3) offsets, to be weighted by N(0, 1)."""
    expression: Floats
    """(E, V, 3) offsets, to be weighted from 0 to 1."""
    expression_names: tuple[str, ...]
    landmark_names: tuple[str, ...]
    """Beginning with the paper's five."""
    landmarks: Blend

    @cached_property
    def five(self) -> Floats:
        """The paper's five landmarks on the neutral head."""
        return self.landmarks.of(self.neutral)[:5]

    @cached_property
    def blink(self) -> Floats:
        """(V, 3): the offsets that shut both eyes."""
        offsets: Floats = self.expression[[name.startswith("eyeBlink") for name in self.expression_names]].sum(axis=0)
        return offsets

    @cached_property
    def normals(self) -> Floats:
        return vertex_normals(self.neutral, self.triangles)

    @cached_property
    def gestures(self) -> list[Indices]:
        """Expressions grouped with their mirror twins, which people mostly make together."""
        stems = np.array([name.removesuffix("_L").removesuffix("_R") for name in self.expression_names])
        return [np.flatnonzero(stems == stem) for stem in np.unique(stems)]

    @cached_property
    def digest(self) -> str:
        """Identifies all that a network learns from, whatever file it came from: the shapes and the five landmarks."""
        arrays = (self.neutral, self.triangles, self.exposed, self.identity, self.expression, self.five)
        names = repr(self.expression_names).encode()
        return hashlib.sha256(b"".join([*(array.tobytes() for array in arrays), names])).hexdigest()

    def upright(self) -> "HeadModel":
        """The same model in the upright frame of its neutral head, in float32."""
        pose = upright_from_five(self.five.astype(float))
        turn = pose[:3, :3].T.astype(np.float32)
        return HeadModel(
            move(pose, self.neutral).astype(np.float32),
            self.triangles,
            self.exposed,
            self.identity.astype(np.float32) @ turn,
            self.expression.astype(np.float32) @ turn,
            self.expression_names,
            self.landmark_names,
            self.landmarks,
        )

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            neutral=self.neutral,
            triangles=self.triangles,
            exposed=self.exposed,
            identity=self.identity.astype(np.float16),
            expression=self.expression.astype(np.float16),
            expression_names=self.expression_names,
            landmark_names=self.landmark_names,
            landmarks=self.landmarks.corners,
            landmark_weights=self.landmarks.weights,
        )


def read_npz(path: Path) -> HeadModel:
    """Read a head model. One that names no landmarks must keep ICT-FaceKit's vertex numbers."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            names, landmarks = _stored_landmarks(arrays)
            return HeadModel(
                arrays["neutral"],
                arrays["triangles"],
                arrays["exposed"],
                arrays["identity"],
                arrays["expression"],
                tuple(arrays["expression_names"].tolist()),
                names,
                landmarks,
            ).upright()
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, ZlibError) as error:
        raise InputError(f"{path}: cannot be read as a head model: {one_line(error)}") from error


def _stored_landmarks(arrays: Mapping[str, Any]) -> tuple[tuple[str, ...], Blend]:
    """Return the landmarks with our names, in our order. Each is stored as a vertex, or as several with weights."""
    if "landmarks" not in arrays:
        return NAMES, ict_landmarks(arrays["neutral"])
    rows = {name: row for row, name in enumerate(arrays["landmark_names"].tolist())}
    if "eye_outer_R" in rows:
        return FIVE, _five_of_makehuman(dict(zip(rows, arrays["landmarks"], strict=True)), arrays["neutral"])
    if "landmark_weights" in arrays:
        stored = Blend(arrays["landmarks"], arrays["landmark_weights"])
    else:
        stored = Blend.of_vertices(arrays["landmarks"])
    names = tuple(name for name in NAMES if name in rows or name in FIVE)
    return names, stored.at(np.array([rows[name] for name in names]))


def _five_of_makehuman(named: dict[str, int], neutral: Floats) -> Blend:
    """MakeHuman marks no nasolabial point, so take the skin beside each mouth corner. Good enough for the finder."""
    beside_mouth = neutral[[named["mouth_corner_R"], named["mouth_corner_L"]]] + [[-10, 0, -3], [10, 0, -3]]
    folds = Cloud(neutral).nearest(beside_mouth)[1]
    return Blend.of_vertices(np.array([named["eye_outer_R"], named["eye_outer_L"], named["nose_tip"], *folds]))
