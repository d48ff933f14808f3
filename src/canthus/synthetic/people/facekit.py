"""Read a clone of ICT-FaceKit: a mesh for the neutral head, for each identity mode and for each expression."""

import json
from pathlib import Path

import numpy as np

from canthus.errors import InputError
from canthus.geometry.arrays import Floats, Indices, Mask
from canthus.geometry.mesh import triangles_among
from canthus.geometry.rigid import lengths, perpendiculars
from canthus.geometry.sampling import area_vectors, sample_triangles, unhidden
from canthus.geometry.visibility import ALL_ROUND
from canthus.io.failures import reading
from canthus.io.read import read
from canthus.landmarks import NAMES
from canthus.synthetic.people.head_model import HeadModel, read_npz
from canthus.synthetic.people.ict_landmarks import ict_landmarks

_MM_PER_UNIT = 10.0
_VERTEX_COUNT = 26_719
_SKIN = np.arange(11_248)
_SCLERAS = np.r_[21_451:22_221, 23_021:23_791]
_EYE_EQUATOR_Z_MM = 78.5
_PROBE_SPACING_MM = 0.8


def read_head_model(path: Path) -> HeadModel:
    """An `.npz` head model, or a folder that holds ICT-FaceKit."""
    return read_facekit(path) if path.is_dir() else read_npz(path)


def read_head_models(path: Path) -> list[HeadModel]:
    """Read one head model, or every `.npz` of a folder: first the one that names the most landmarks."""
    files = sorted(path.glob("[!.]*.npz")) if path.is_dir() else []
    return sorted(map(read_head_model, files or [path]), key=lambda model: -len(model.landmark_names))


def _vertices_mm(path: Path) -> Floats:
    points = read(path).points
    if len(points) != _VERTEX_COUNT:
        raise InputError(f"{path}: has {len(points)} vertices, where ICT-FaceKit's meshes have {_VERTEX_COUNT}")
    return points * _MM_PER_UNIT


def read_facekit(clone: Path) -> HeadModel:
    folder = clone / "FaceXModel" if (clone / "FaceXModel").is_dir() else clone
    neutral_file, index_file = folder / "generic_neutral_mesh.obj", folder / "vertex_indices.json"
    neutral, triangles = _vertices_mm(neutral_file), read(neutral_file).triangles
    with reading(index_file, "ICT-FaceKit's index"):
        names = [
            name for name in json.loads(index_file.read_bytes())["expressions"] if (folder / f"{name}.obj").exists()
        ]
    identity_files = sorted(folder.glob("identity[0-9][0-9][0-9].obj"))
    if triangles is None or not identity_files or not names:
        raise InputError(f"{folder}: ICT-FaceKit's faces, identity meshes or expression meshes are missing")

    # The skin and the front of the eyeballs; teeth, lashes and sockets are never scanned.
    kept = np.concatenate([_SKIN, _SCLERAS[neutral[_SCLERAS, 2] > _EYE_EQUATOR_Z_MM]])
    triangles = triangles_among(triangles, np.isin(np.arange(_VERTEX_COUNT), kept))
    identity, expression = (
        np.array([(_vertices_mm(file) - neutral)[kept] for file in files])
        for files in (identity_files, [folder / f"{name}.obj" for name in names])
    )
    exposed = exposed_triangles(neutral[kept], triangles)
    landmarks = ict_landmarks(neutral[kept])
    return HeadModel(neutral[kept], triangles, exposed, identity, expression, tuple(names), NAMES, landmarks).upright()


def exposed_triangles(vertices: Floats, triangles: Indices) -> Mask:
    """The triangles whose outer side can be seen from some direction."""
    vectors = area_vectors(vertices, triangles)
    areas, centres = lengths(vectors), vertices[triangles].mean(axis=1)
    count = int(areas.sum() / _PROBE_SPACING_MM**2)
    points = np.vstack([centres, sample_triangles(vertices, triangles, areas, count, np.random.default_rng(0))[0]])
    exposed = np.zeros(len(triangles), bool)
    for direction in ALL_ROUND:
        camera = np.column_stack([*perpendiculars(direction), direction])
        seen = unhidden(points @ camera, 1.5 * _PROBE_SPACING_MM, 1.5)[: len(triangles)]
        exposed |= seen & (vectors @ direction > 0)
    return exposed
