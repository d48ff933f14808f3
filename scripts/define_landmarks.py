"""Move our landmarks to where templates' publishers have theirs. Prints rows for synthetic/people/ict_landmarks.py.

python scripts/define_landmarks.py HEADS TEMPLATES

TEMPLATES is a folder of scans, each with a landmark file of the same stem. Each landmark moves by its mean miss, with
the two sides pooled, and drops onto ICT-FaceKit's skin. Remake the face model, and repeat until the misses are small.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import canthus
from canthus.datasets.folder import labelled_files
from canthus.geometry.nearest import nearest_on_mesh
from canthus.geometry.pieces import is_in_largest_piece
from canthus.geometry.rigid import move
from canthus.landmark_names import with_our_names
from canthus.landmarks import mirror_name
from canthus.synthetic.people.facekit import read_head_model

heads, misses_mm = read_head_model(Path(sys.argv[1])), defaultdict(list)
for scan, labels in labelled_files(Path(sys.argv[2])).items():
    face = canthus.locate(scan)
    model_from_scan = np.linalg.inv(face.upright_from_model) @ face.upright_from_scan
    for name, mark in with_our_names(canthus.read_landmarks(labels)).on(face.frame).landmarks.items():
        if name in face.landmarks:
            miss_mm = np.subtract(*move(model_from_scan, np.array([mark.position, face.landmarks[name].position])))
            side = {"left": 1, "right": -1}.get(name.partition("_")[0], 0)
            misses_mm[mirror_name(name) if side < 0 else name].append(miss_mm * [side, 1, 1])

is_skin = is_in_largest_piece(heads.triangles, len(heads.neutral))
triangles = heads.triangles[heads.exposed & is_skin[heads.triangles[:, 0]]]
places_mm = dict(zip(heads.landmark_names, heads.landmarks.of(heads.neutral), strict=True))
for name, misses in misses_mm.items():
    miss_mm = np.mean(misses, axis=0)
    (corners,), (weights,) = nearest_on_mesh(heads.neutral, triangles, (places_mm[name] + miss_mm)[None])
    hundredths = np.diff(np.round(100 * np.cumsum([0, *weights])))
    mixture = {int(corner): float(share / 100) for corner, share in zip(corners, hundredths, strict=True) if share}
    print(f'    "{name}": {mixture},  # moved {np.linalg.norm(miss_mm):.1f} mm')
