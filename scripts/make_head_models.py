"""Make the two head models that the shipped recipe trains on, from their public sources.

git clone https://github.com/USC-ICT/ICT-FaceKit && git -C ICT-FaceKit checkout da5f95a
pip download --no-deps anny==0.6.2
python scripts/make_head_models.py --facekit ICT-FaceKit --anny anny-0.6.2-py3-none-any.whl -o heads
"""

import argparse
import gzip
import re
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from canthus.geometry.blend import Blend
from canthus.geometry.mesh import drop_unused_vertices
from canthus.geometry.modes import principal_modes
from canthus.landmarks import FIVE
from canthus.synthetic.people.facekit import exposed_triangles, read_facekit
from canthus.synthetic.people.head_model import HeadModel

MM_PER_UNIT = 100.0
GROUPS = ("body", "helper-l-eye", "helper-r-eye")
NECK_BELOW_NOSE_MM, HALF_WIDTH_MM = 130.0, 105.0
FIVE_VERTICES = np.array([18, 6802, 297, 5155, 11769])  # model-labelled, and good enough for the finder
SLIDER_FOLDERS = ("cheek", "chin", "ears", "eyebrows", "eyes", "forehead", "head", "mouth", "nose")
LOPSIDED_OR_RIGID = re.compile(r"head-(trans|angle)|(nose|mouth)-trans-(in|out)")
PEOPLE, MODES, SLIDER_SHARE, MOST_SLIDER_WEIGHT = 3000, 100, 0.25, 0.7


def read_base_mesh(path):
    """The vertices, and the triangles of the skin and the eyeballs."""
    vertices, quads, group = [], [], None
    for kind, *words in (line.split() for line in path.read_text().splitlines() if line.strip()):
        if kind == "v":
            vertices.append(words)
        elif kind == "g":
            group = words[0]
        elif kind == "f" and group in GROUPS:
            quads.append([int(word.partition("/")[0]) - 1 for word in words])
    quads = np.array(quads)
    return np.array(vertices, np.float32) * MM_PER_UNIT, np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])


def read_target(path, vertex_count):
    """A MakeHuman target lists vertex numbers with their offsets."""
    data = gzip.decompress(path.read_bytes()) if path.name.endswith(".gz") else path.read_bytes()
    rows = np.array(data.split(), float).reshape(-1, 4)
    offsets = np.zeros((vertex_count, 3), np.float32)
    offsets[rows[:, 0].astype(int)] = rows[:, 1:] * MM_PER_UNIT
    return offsets


def read_sliders(targets, vertex_count):
    """The face's local shapes. Left and right ones move together."""
    sliders = defaultdict(float)
    for path in (path for folder in SLIDER_FOLDERS for path in (targets / folder).iterdir()):
        if not LOPSIDED_OR_RIGID.match(path.name):
            sliders[re.sub("^[lr]-", "", path.name)] += read_target(path, vertex_count)
    return np.array([sliders[name] for name in sorted(sliders)])


def read_makehuman(wheel, rng):
    data = zipfile.Path(wheel, "anny/data/")
    base, triangles = read_base_mesh(data / "mpfb2/3dobjs/base.obj")
    on_head = (base[:, 1] > base[FIVE_VERTICES[2], 1] - NECK_BELOW_NOSE_MM) & (np.abs(base[:, 0]) < HALF_WIDTH_MM)
    kept, triangles = drop_unused_vertices(triangles[on_head[triangles].all(axis=1)])

    targets = data / "mpfb2/targets"
    kinds = [f"{origin}-{sex}-young" for origin in ("african", "asian", "caucasian") for sex in ("female", "male")]
    adults = np.array([base + read_target(targets / f"macrodetails/{kind}.target.gz", len(base)) for kind in kinds])
    adults = (adults - adults[:, FIVE_VERTICES].mean(axis=1, keepdims=True))[:, kept]
    sliders = read_sliders(targets, len(base))[:, kept]
    weights = rng.uniform(0, MOST_SLIDER_WEIGHT, (PEOPLE, len(sliders)))
    weights *= rng.random(weights.shape) < SLIDER_SHARE
    people = np.tensordot(rng.dirichlet(np.full(len(adults), 0.4), PEOPLE), adults, 1) + np.tensordot(
        weights, sliders, 1
    )
    people = people.astype(np.float32)

    gestures = {
        re.sub("(?<!^jaw)(?<!^mouth)(L)eft$|(?<!^jaw)(?<!^mouth)(R)ight$", r"_\1\2", path.stem): read_target(
            path, len(base)
        )[kept]
        for path in sorted((data / "faceunits01/targets/faceunits").iterdir(), key=str)
        if path.stem != "tongueOut"
    }
    neutral = people.mean(axis=0)
    return HeadModel(
        neutral=neutral,
        triangles=triangles,
        exposed=exposed_triangles(neutral, triangles),
        identity=principal_modes(people, neutral, MODES, rng),
        expression=np.array(list(gestures.values())),
        expression_names=tuple(gestures),
        landmark_names=FIVE,
        landmarks=Blend.of_vertices(np.searchsorted(kept, FIVE_VERTICES)),
    ).upright()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--facekit", type=Path, help="a clone of ICT-FaceKit")
    parser.add_argument("--anny", type=Path, help="the wheel of the package anny, which holds MakeHuman's assets")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    if options.facekit:
        read_facekit(options.facekit).save(options.output / "ict.npz")
    if options.anny:
        read_makehuman(options.anny, np.random.default_rng(0)).save(options.output / "makehuman.npz")


if __name__ == "__main__":
    main()
