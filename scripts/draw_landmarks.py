"""Redraw docs/landmarks.png from the small head model's mean: python scripts/draw_landmarks.py"""

from pathlib import Path

from canthus.landmarks import Landmark
from canthus.report.picture import front_and_side
from canthus.report.views import SKIN, Layer, View
from canthus.synthetic.head_model import SMALL_HEAD_MODEL, read_npz

heads = read_npz(SMALL_HEAD_MODEL)
triangles = heads.triangles[(heads.neutral[heads.triangles, 1] > -90).all(axis=1)]
landmarks = {name: Landmark(heads.neutral[vertex], True) for name, vertex in heads.landmarks.items()}
view = View("", [Layer("mean head", heads.neutral, triangles, SKIN)], landmarks)
front_and_side(view, 560).save(Path(__file__).parents[1] / "docs/landmarks.png", optimize=True)
