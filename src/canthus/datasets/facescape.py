"""A user's copy of FaceScape's registered meshes: `<subject>/models_reg/<number>_<expression>.obj`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from canthus.datasets.corpus import Split
from canthus.datasets.labelled import LabelledFile
from canthus.datasets.scan_corpus import ScanCorpus, read_corpus
from canthus.datasets.splits import splits_of
from canthus.detection.locate import locate_in
from canthus.errors import InputError
from canthus.geometry.rigid import lengths
from canthus.io.failures import reading
from canthus.io.landmarks.naming import plain_name
from canthus.io.read import read
from canthus.io.tables.columns import read_columns
from canthus.landmarks import FIVE
from canthus.model.loading import load_bundle

TOOLKIT_FILE = "landmark_indices.npz"
_PLACES_IN_IBUG_68 = {"right_outer_canthus": 36, "left_outer_canthus": 45, "nasal_tip": 30}
_FACES_CONSULTED = 10


def _meshes(folder: Path) -> dict[str, list[Path]]:
    """Return the meshes by subject, the neutral expression first."""
    subjects = sorted(path for path in folder.glob("[0-9]*") if path.is_dir())
    if not subjects:
        raise InputError(f"{folder}: is not FaceScape, whose meshes are as 1/models_reg/1_neutral.obj")
    return {
        subject.name: sorted(subject.glob("models_reg/[0-9]*_*.obj"), key=lambda path: path.name.partition("_"))
        for subject in subjects
    }


def _refuse_gaps(folder: Path, meshes: Mapping[str, Sequence[Path]]) -> None:
    expressions = {path.name for paths in meshes.values() for path in paths} or {"1_neutral.obj"}
    for subject, paths in meshes.items():
        if absent := sorted(expressions - {path.name for path in paths}):
            path = folder / subject / "models_reg" / absent[0]
            raise InputError(f"{path}: is missing; restore it, or give this subject the split 'none'")


def read_vertices(path: Path) -> dict[str, int]:
    """Read the FaceScape toolkit's file, or a CSV of names and vertex numbers counted from 0."""
    with reading(path, "landmark vertices"):
        if path.suffix.lower() == ".npz":
            with path.open("rb") as file, np.load(file) as arrays:
                return {name: int(arrays["v10"][place]) for name, place in _PLACES_IN_IBUG_68.items()}
        vertices: dict[str, int] = {}
        for label, number in read_columns(path, ("name", "vertex")):
            if not number.isdecimal():
                raise ValueError(f"the vertex of {label!r} is {number!r}, and not a whole number counted from 0")
            if vertices.setdefault(plain_name(label), int(number)) != int(number):
                raise ValueError(f"two landmarks are named {label!r}")
        return vertices


def _vertices_by_model(paths: Sequence[Path]) -> dict[str, int]:
    """Return the vertex that lies nearest to each of the shipped bundle's five landmarks over these meshes."""
    distances = []
    for scan in map(read, paths):
        found = locate_in(scan, "auto", load_bundle()).landmarks
        distances.append([lengths(scan.points - found[name].position) for name in FIVE])
    _refuse_other_topology({path: len(rows[0]) for path, rows in zip(paths, distances, strict=True)})
    return dict(zip(FIVE, np.median(distances, axis=0).argmin(axis=1).tolist(), strict=True))


def _refuse_other_topology(vertex_counts: Mapping[Path, int]) -> None:
    ((usual, _),) = Counter(vertex_counts.values()).most_common(1)
    for path, count in vertex_counts.items():
        if count != usual:
            raise InputError(f"{path}: has {count} vertices where the others have {usual}, so their numbers differ")


def read_facescape(
    folder: Path,
    vertices_file: Path | None,
    splits_file: Path | None,
    seed: int,
    jobs: int,
    records: Path | None = None,
) -> ScanCorpus:
    """Any of the five that is not named, as the nasolabial points are not by the toolkit, is model-labelled."""
    meshes = _meshes(folder)
    if vertices_file is None and not (folder / TOOLKIT_FILE).exists():
        raise InputError(f"{folder}: holds no {TOOLKIT_FILE}; give that file or your own with --vertices")
    vertices = read_vertices(vertices_file or folder / TOOLKIT_FILE)
    splits = splits_of(folder, meshes, splits_file, seed)
    _refuse_gaps(folder, {subject: paths for subject, paths in meshes.items() if splits[subject]})
    description = "the user's copy of FaceScape"
    if absent := [name for name in FIVE if name not in vertices]:
        neutrals = [paths[0] for subject, paths in meshes.items() if splits[subject] is Split.TRAIN]
        vertices = _vertices_by_model(neutrals[:_FACES_CONSULTED]) | vertices
        description += f", with model-labelled vertices ({', '.join(f'{name} {vertices[name]}' for name in absent)})"
    entries = [LabelledFile(subject, path, vertices) for subject, paths in meshes.items() for path in paths]
    corpus = read_corpus(description, entries, splits, needs_five=True, jobs=jobs, records=records)
    _refuse_other_topology({scan.entry.scan: scan.vertex_count for scans in corpus.scans.values() for scan in scans})
    return corpus
