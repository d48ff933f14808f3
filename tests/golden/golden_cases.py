"""Seeded cases that pin landmarks, poses, bounds and verdicts, so that no change alters them unnoticed.

After a change that is meant to alter them, run this file from the project's root, and read the difference:

    PYTHONPATH=tests python tests/golden/golden_cases.py
"""

import json
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from support import camera_view

import canthus
from canthus.datasets.protocol import face_with_loss
from canthus.geometry.rigid import from_twist, move, random_pose
from canthus.landmarks import FIVE, MID_HEAD_MM
from canthus.synthetic.coverings import worn
from canthus.synthetic.people import changes
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL, read_npz
from canthus.synthetic.people.persons import draw_person, sitting, with_expression
from canthus.synthetic.scanners import cameras
from canthus.synthetic.surface import sample_skin

EXPECTED = Path(__file__).with_name("expected.json")
TARGETS_MM = MID_HEAD_MM + np.array([[0, 0, 0], [60, 0, 0], [0, 80, 0]])  # three points fix a pose

heads = cache(partial(read_npz, SMALL_HEAD_MODEL))


def person(rng, age_years=ADULT_YEARS):
    return draw_person(heads(), rng, age_years)


def mesh_of(head):
    return canthus.Scan(head.vertices.astype(float), head.model.triangles)


def located(points, rng, mm_per_unit=1.0):
    pose = random_pose(rng)
    marks = canthus.locate(move(pose, points) / mm_per_unit).landmarks.values()
    return {
        "landmarks_mm": move(np.linalg.inv(pose), mm_per_unit * np.array([mark.position for mark in marks])),
        "radii_mm": [mark.radius95_mm for mark in marks],
        "observed": "".join("o" if mark.observed else "-" for mark in marks),
    }


def with_loss(loss, rng, age_years=ADULT_YEARS, mm_per_unit=1.0):
    return located(face_with_loss(sitting(person(rng, age_years), rng), rng, loss).points, rng, mm_per_unit)


def under(covering, rng):
    head = person(rng)
    return located(covering(sample_skin(head, rng, 1.5, 150), head, rng).points, rng)


def from_aside(yaw, rng):
    return located(camera_view(person(rng), rng, yaw=yaw), rng)


def outcome(result, moving_from_head):
    """The pose of a pair that is not one head's is arbitrary, so only the verdict is pinned then."""
    verdict = {"trusted": result.trusted, "reasons": [" ".join(reason.split()[:4]) for reason in result.reasons]}
    if moving_from_head is None:
        return verdict
    return verdict | {
        "errors_mm": move(result.matrix @ moving_from_head, TARGETS_MM) - TARGETS_MM,
        "bounds_mm": [result.error_bound95_mm(target) for target in TARGETS_MM],
    }


def registered(points, fixed, rng, **options):
    pose = random_pose(rng)
    return outcome(canthus.register(move(pose, points), fixed, "mm", **options), pose)


def viewed(rng, age_years=ADULT_YEARS, yaw=20, noise_mm=0.5, **options):
    head = person(rng, age_years)
    return registered(camera_view(head, rng, yaw=yaw, noise_mm=noise_mm), mesh_of(head), rng, **options)


def changed(change, rng):
    head = person(rng)
    later = replace(head, vertices=head.vertices + change(head, rng))
    return registered(camera_view(later, rng), mesh_of(head), rng)


def grimacing(rng):
    head = person(rng)
    return registered(camera_view(with_expression(head, rng), rng), mesh_of(head), rng)


def covered(covering, rng):
    head = person(rng)
    surface = covering(sample_skin(head, rng, 1.4, 130), head, rng)
    return registered(camera_view(head, rng, surface=surface), mesh_of(head), rng)


def distorted(fault, rng):
    head = person(rng)
    return registered(camera_view(head, rng, surface=fault(sample_skin(head, rng, 1.4, 130), rng)), mesh_of(head), rng)


def wrongly_scaled(surface, rng):
    centre_mm = rng.normal(0, 8, 3) + rng.random() * MID_HEAD_MM
    return surface.shifted((surface.points - centre_mm) * rng.uniform(-0.025, 0.025))


def whole_head(rng, has_cap=False):
    head = person(rng)
    surface = sample_skin(head, rng, 1.6)
    return registered((worn.cap(surface, head, rng) if has_cap else surface).points, mesh_of(head), rng)


def short_image(rng):
    head = person(rng)
    skin_mm = sample_skin(head, rng, 1.8).points
    return registered(camera_view(head, rng), skin_mm[skin_mm[:, 1] > 0], rng)


def full_fits(rng):
    head = person(rng)
    return outcome(canthus.register(canthus.locate(camera_view(head, rng)), canthus.locate(mesh_of(head))), np.eye(4))


def clicked(rng):
    head = person(rng)
    clicks = dict(zip(FIVE, head.five + rng.normal(0, 1.5, (5, 3)), strict=True))
    return outcome(canthus.register(camera_view(head, rng), mesh_of(head), "mm", moving_landmarks=clicks), np.eye(4))


def followed(rng):
    head, step = person(rng), from_twist(np.array([0.01, 0.03, 0, 1, 1, 1.4]))
    reference = canthus.Reference(mesh_of(head))
    reference.register(camera_view(head, rng))
    result = reference.register(move(step, camera_view(head, rng)))
    return outcome(result, step) | {"followed": result.followed}


def stranger(rng):
    return outcome(canthus.register(camera_view(person(rng), rng), mesh_of(person(rng)), "mm"), None)


def mirrored(rng):
    head = person(rng)
    return outcome(canthus.register(camera_view(head, rng) * [-1, 1, 1], mesh_of(head), "mm"), None)


CASES = {
    **{f"locate with {loss:.0%} lost": partial(with_loss, loss) for loss in (0, 0.15, 0.3, 0.5)},
    "locate an infant": partial(with_loss, 0, age_years=0.3),
    "locate a child": partial(with_loss, 0.3, age_years=6),
    "locate in metres": partial(with_loss, 0, mm_per_unit=1000),
    **{f"locate under {c.__name__}": partial(under, c) for c in (worn.hair, worn.mask, worn.glasses)},
    **{f"locate from {yaw} degrees": partial(from_aside, yaw) for yaw in (30, 70)},
    **{f"register from {yaw} degrees": partial(viewed, yaw=yaw) for yaw in (0, 45)},
    "register in noise": partial(viewed, noise_mm=1.2),
    "register an infant": partial(viewed, age_years=0.5),
    "register without the left": partial(viewed, exclude=["left"]),
    "register on the forehead and nose": partial(viewed, include=["forehead", "nose"]),
    "register to a tolerance of 0.5 mm": partial(viewed, tolerance_mm=0.5),
    **{
        f"register after {change.__name__}": partial(changed, change)
        for change in (changes.sagging, changes.pads, changes.shut_eyes, changes.tape, changes.swelling)
    },
    "register a grimace": grimacing,
    **{f"register under {c.__name__}": partial(covered, c) for c in (worn.hair, worn.mask, worn.drape)},
    **{f"register {fault.__name__}": partial(distorted, fault) for fault in (cameras.warped, wrongly_scaled)},
    "register with the scalp": whole_head,
    "register with a cap": partial(whole_head, has_cap=True),
    "register to a short image": short_image,
    "register two full fits": full_fits,
    "register from clicks": clicked,
    "follow a frame": followed,
    "refuse a stranger": stranger,
    "refuse another stranger": stranger,
    "refuse a mirror image": mirrored,
    "refuse another mirror image": mirrored,
}


def run_case(name):
    """Return the case's figures as JSON holds them. Its name is its seed, so adding a case changes no other."""
    figures = CASES[name](np.random.default_rng(list(name.encode())))
    return {key: np.round(value, 3).tolist() if key.endswith("_mm") else value for key, value in figures.items()}


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(run_case(name))}" for name in CASES]
    EXPECTED.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
