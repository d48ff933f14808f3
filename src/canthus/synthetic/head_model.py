"""A linear model of heads, and its `.npz` file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from canthus.errors import InputError, one_line
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.cloud import Cloud
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import move
from canthus.landmarks import FIVE, NAMES, upright_from_five

SMALL_HEAD_MODEL = Path(__file__).with_name("small_head.npz")

# ICT-FaceKit's vertex numbers, in the order of NAMES.
_ICT_VERTICES = (1507, 3721, 4841, 467, 2708, 1528, 3742, 1398, 1358, 1147, 4853, 5312, 5708, 6213, 0, 5518, 968)
ICT_LANDMARKS = dict(zip(NAMES, (*_ICT_VERTICES, 7876, 7149), strict=True))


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
    landmarks: dict[str, int]
    """Vertex numbers, beginning with the paper's five."""

    @cached_property
    def landmark_vertices(self) -> Indices:
        return np.array(list(self.landmarks.values()))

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
        """Identifies the data, whatever file they came from."""
        arrays = (self.neutral, self.triangles, self.exposed, self.identity, self.expression, self.landmark_vertices)
        names = repr((self.expression_names, tuple(self.landmarks))).encode()
        return hashlib.sha256(b"".join([*(array.tobytes() for array in arrays), names])).hexdigest()

    def upright(self) -> "HeadModel":
        """The same model in the upright frame of its neutral head, in float32."""
        pose = upright_from_five(self.neutral[self.landmark_vertices[:5]].astype(float))
        turn = pose[:3, :3].T.astype(np.float32)
        return HeadModel(
            move(pose, self.neutral).astype(np.float32),
            self.triangles,
            self.exposed,
            self.identity.astype(np.float32) @ turn,
            self.expression.astype(np.float32) @ turn,
            self.expression_names,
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
            landmark_names=list(self.landmarks),
            landmarks=self.landmark_vertices,
        )


def read_npz(path: Path) -> HeadModel:
    """Read a head model. One that names no landmarks must keep ICT-FaceKit's vertex numbers."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            named = ICT_LANDMARKS
            if "landmarks" in arrays:
                named = dict(zip(arrays["landmark_names"].tolist(), arrays["landmarks"].tolist(), strict=True))
            if "eye_outer_R" in named:
                named = _five_of_makehuman(named, arrays["neutral"])
            return HeadModel(
                arrays["neutral"],
                arrays["triangles"],
                arrays["exposed"],
                arrays["identity"],
                arrays["expression"],
                tuple(arrays["expression_names"].tolist()),
                {name: named[name] for name in NAMES if name in named or name in FIVE},
            ).upright()
    except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile, ZlibError) as error:
        raise InputError(f"{path}: cannot be read as a head model: {one_line(error)}") from error


def _five_of_makehuman(named: dict[str, int], neutral: Floats) -> dict[str, int]:
    """MakeHuman marks no nasolabial point, so take the skin beside each mouth corner. Good enough for the finder."""
    beside_mouth = neutral[[named["mouth_corner_R"], named["mouth_corner_L"]]] + [[-10, 0, -3], [10, 0, -3]]
    folds = Cloud(neutral).nearest(beside_mouth)[1]
    return dict(zip(FIVE, [named["eye_outer_R"], named["eye_outer_L"], named["nose_tip"], *folds], strict=True))
