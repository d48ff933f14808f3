"""Generated inputs for the speed benchmark. The faces are of one person from the small head model."""

import numpy as np
from scipy import ndimage
from trimesh.creation import icosphere

from canthus.datasets.protocol import face_with_loss
from canthus.geometry.rigid import from_twist, invert, lengths, move, random_pose, rigid
from canthus.geometry.sampling import area_vectors
from canthus.scan import Scan
from canthus.synthetic.captures import TARGETS_MM, Capture
from canthus.synthetic.coverings import worn
from canthus.synthetic.people.growth import ADULT_YEARS
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL, read_npz
from canthus.synthetic.people.persons import draw_person
from canthus.synthetic.scanners import cameras
from canthus.synthetic.surface import sample_skin

HEAD = draw_person(read_npz(SMALL_HEAD_MODEL), np.random.default_rng(0), ADULT_YEARS)
_AREA_MM2 = lengths(area_vectors(HEAD.vertices, HEAD.model.triangles)).sum()


def face(seed=0):
    rng = np.random.default_rng(seed)
    return move(random_pose(rng), face_with_loss(HEAD, rng, 0).points)


def whole_head(count):
    return sample_skin(HEAD, np.random.default_rng(0), np.sqrt(_AREA_MM2 / count)).points


def pair(seed):
    """A noisy view before a drape, with up to half the face lost, and 40,000 points of the whole head."""
    rng = np.random.default_rng(seed)
    camera, pose = cameras.camera_axes(rng.uniform(-45, 45), rng.uniform(-20, 20)), random_pose(rng)
    view = cameras.single_view(worn.backdrop(sample_skin(HEAD, rng, 1.4, 105), rng, 3.3, 220), camera, 1.4)
    view = cameras.noisy(cameras.spherical_hole(view, rng, rng.uniform(0, 0.5)), rng, 0.7, camera)
    moving = Capture(Scan(move(pose, view.points)), move(pose, TARGETS_MM), move(pose, HEAD.five))
    return moving, Capture(Scan(whole_head(40_000)), TARGETS_MM, HEAD.five)


def depth_frames(count):
    """640 x 480 frames, as points in camera millimetres, of a head that sways before a wall."""
    rng, skin, focal = np.random.default_rng(0), whole_head(1_200_000), 600
    rays = np.stack([*((np.mgrid[:480, :640][::-1].T - [320, 240]) / focal).T, np.ones((480, 640))], axis=-1)
    for index in range(count):
        sway = from_twist(np.sin(index / 8) * np.array([0.1, 0.3, 0.05, 15, 5, 10]))
        x, y, z = move(rigid(np.diag([1, -1, -1]), [0, 0, 450]) @ sway, skin).T
        rows, columns = np.round(focal * y / z + 240).astype(int), np.round(focal * x / z + 320).astype(int)
        depth, seen = np.full((480, 640), 1500.0), (rows >= 0) & (rows < 480)
        np.minimum.at(depth, (rows[seen], columns[seen]), z[seen])
        yield (rays * (depth + rng.normal(0, 0.5, depth.shape))[..., None]).reshape(-1, 3)


def faceless():
    """Lumpy balls, which give the finder something to look at on every scale."""

    def lumpy(radius, subdivisions):
        ball = icosphere(subdivisions)
        lumps = 0.03 * np.sin(ball.vertices @ np.random.default_rng(0).normal(0, 8, (3, 12))).sum(axis=1)
        return Scan(np.array(ball.vertices) * (radius * (1 + lumps))[:, None], np.array(ball.faces))

    return {
        "A mesh of 41,000 vertices, 2 units in radius": lumpy(2, 6),
        "The same, 40 units": lumpy(40, 6),
        "A cloud of 655,000 points, 80 units": lumpy(80, 8).points,
    }


def ct(shape):
    """Hounsfield values over 260 x 260 x 270 mm, and their (4, 4) place."""
    upright_from_mm, extent_mm = rigid(np.array([[-1, 0, 0], [0, 0, 1], [0, 1, 0]]), [130, -75, -205]), (260, 260, 270)
    cells = move(invert(upright_from_mm), whole_head(1_500_000)).astype(int)
    shell = np.zeros(extent_mm, bool)
    shell[tuple(cells[((cells >= 0) & (cells < extent_mm)).all(axis=1)].T)] = True
    # Solid wherever there is skin both in front and behind.
    solid = np.maximum.accumulate(shell, axis=1) & np.maximum.accumulate(shell[:, ::-1], axis=1)[:, ::-1]
    values = ndimage.zoom(
        ndimage.gaussian_filter(1040 * solid - np.float32(1000), 0.8), np.divide(shape, extent_mm), order=1
    )
    values += np.random.default_rng(0).standard_normal(values.shape, np.float32) * 10
    return values.astype(np.int16), np.diag([*np.divide(extent_mm, shape), 1])
