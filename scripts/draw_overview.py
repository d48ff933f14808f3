"""Redraw the README's picture from a generated head: python scripts/draw_overview.py HEADS"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import canthus
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.report.layers import View
from canthus.report.panels import Panels
from canthus.report.picture import stack_images, text_block
from canthus.report.views import face_view, registration_views
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.persons import draw_person
from canthus.synthetic.scanners import cameras
from canthus.synthetic.surface import sample_skin

SIZE = 400

rng = np.random.default_rng(3)
person = draw_person(read_head_model(Path(sys.argv[1])), rng, ADULT_YEARS)
camera = cameras.camera_axes(10, 0)
seen = cameras.single_view(sample_skin(person, rng, 0.8, 105), camera, 0.8)
seen = seen.where(lengths(seen.points - [48, -30, -15]) > 42)
face = canthus.locate(move(random_pose(rng), cameras.noisy(seen, rng, 0.08, camera).points))
result = canthus.register(
    face, canthus.Scan(person.vertices.astype(float), person.model.triangles[person.model.exposed])
)
assert result.trusted

registered = registration_views(result)[1]
upright = face_view(face)
tilt = cameras.camera_axes(-25, 15) @ np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])
tilted = View("", [replace(layer, points=layer.points @ tilt.T) for layer in upright.layers], is_upright=False)
panels = {
    "1. A partial scan, in any pose": tilted,
    "2. Landmarks: observed (filled) or inferred": upright,
    f"3. Registered: trusted, within {result.mid_head_bound95_mm:.1f} mm": registered,
}
columns = [
    stack_images([Panels(view).front_and_side(SIZE).crop((0, 0, SIZE, SIZE)), text_block([title], SIZE)])
    for title, view in panels.items()
]
picture = Image.fromarray(np.hstack(columns))
picture.save(Path(__file__).parents[1] / "docs/overview.png", optimize=True)
