"""Redraw docs/landmarks.png from a head model's mean: python scripts/draw_landmarks.py HEADS"""

import sys
from pathlib import Path

import canthus
from canthus.report.panels import Panels
from canthus.report.picture import stack_images
from canthus.report.views import face_view
from canthus.synthetic.people.facekit import read_head_model

heads = read_head_model(Path(sys.argv[1]))
face = canthus.locate(canthus.Scan(heads.neutral.astype(float), heads.triangles[heads.exposed]))
panels = Panels(face_view(face))
stack_images([panels.front_and_side(600), panels.close_ups(1200)]).save(
    Path(__file__).parents[1] / "docs/landmarks.png", optimize=True
)
