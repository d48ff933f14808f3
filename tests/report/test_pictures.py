import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ImageColor
from scipy import ndimage
from support import LIP_COLOUR, painted

import canthus
from canthus.datasets.protocol import face_with_loss
from canthus.landmarks import Landmark
from canthus.report.colours import INFERRED, OBSERVED, SKIN
from canthus.report.labels import place_labels
from canthus.report.layers import Layer, View
from canthus.report.meshes import for_browser
from canthus.report.panels import Panels, framing
from canthus.report.raster import Camera, Surface, draw
from canthus.report.views import face_view, faceless_view, registration_views
from canthus.synthetic.people.persons import with_swelling

SIZE = 280  # too small for labels


def near_colour(image, colour):
    """Also where it is blended with white, at the edge of a marker."""
    pixels, wanted = 255 - np.asarray(image.convert("RGB"), float), 255 - np.array(ImageColor.getrgb(colour))
    shares = pixels @ wanted / (wanted @ wanted)
    return (shares > 0.4) & (np.abs(pixels - shares[:, :, None] * wanted).max(axis=2) < 12)


def test_triangles_cover_their_area_with_no_seam_and_the_nearer_wins():
    square = np.array([[-10.0, -10, 0], [10, -10, 0], [10, 10, 0], [-10, 10, 0]])
    halves = np.array([[0, 1, 2], [0, 3, 2], [1, 1, 2]])  # wound either way, and one with no area
    tilted = Layer("", square @ [[0.5, 0, 1], [0, 0.5, 0], [0, 0, 1]], halves, "#ff0000")
    surfaces = [Surface(tilted), Surface(Layer("", square, halves, "#0000ff"))]
    _, depths_mm = draw(surfaces, Camera(np.eye(3), np.zeros(3), 2.0, (60, 50)))
    assert np.isfinite(depths_mm).sum() == np.isfinite(depths_mm[5:45, 10:50]).sum() == 1600
    assert_allclose(depths_mm[25, 20:40], np.maximum(np.arange(20) - 9.5, 0), atol=1e-9)


def test_a_picture_puts_each_landmark_on_the_face_in_its_own_colour(cloud):
    face = canthus.locate(cloud[cloud[:, 0] > -15])
    view = face_view(face, ["left_outer_canthus", "nasal_tip", "pogonion", "right_outer_canthus", "right_nasolabial"])
    front = Panels(view).front_and_side(SIZE).crop((0, 0, SIZE, SIZE))
    centre_mm, span_mm = framing(view)
    for colour, observed in ((OBSERVED, True), (INFERRED, False)):
        dots, count = ndimage.label(near_colour(front, colour), np.ones((3, 3)))
        drawn = np.array(ndimage.center_of_mass(dots > 0, dots, range(1, count + 1)))
        x, y, _ = (np.array([m.position for m in view.landmarks.values() if m.observed == observed]) - centre_mm).T
        expected = SIZE / 2 + SIZE / span_mm * np.column_stack([-y, x])
        assert len(expected) > 1
        assert_allclose(sorted(drawn.tolist()), sorted(expected.tolist()), atol=1.5)
    assert np.mean(np.asarray(front).min(axis=2) < 240) > 0.2  # the skin


def test_a_marker_shows_from_under_the_skin(mesh):
    view = View("", [Layer("", mesh.points, mesh.triangles, SKIN)], {"deep": Landmark(np.array([0, 0, -40.0]), True)})
    assert near_colour(Panels(view).front_and_side(SIZE), OBSERVED)[:, :SIZE].sum() > 5


@pytest.mark.parametrize("side", [1, -1])
def test_the_profile_faces_right_whichever_side_was_scanned(cloud, side):
    view = face_view(canthus.locate(cloud[side * cloud[:, 0] > -12]), ["nasal_tip"])
    profile = Panels(view).front_and_side(SIZE).crop((SIZE, 0, 2 * SIZE, SIZE))
    assert np.nonzero(near_colour(profile, OBSERVED))[1].mean() > 0.7 * SIZE


@pytest.mark.parametrize(("count", "fewest_labelled"), [(37, 37), (300, 100)])
def test_labels_never_collide(rng, count, fewest_labelled):
    markers, halves = rng.normal(640, 160, (count, 2)), np.tile([25.0, 14], (count, 1))
    centres = place_labels(markers, halves, 9, np.array([1280, 1280]))
    centres = centres[np.isfinite(centres).all(axis=1)]
    assert len(centres) >= fewest_labelled
    assert (np.abs(centres[:, None] - centres) < 2 * halves[0] - 1e-9).all(axis=2).sum() == len(centres)
    assert not (np.abs(centres[:, None] - markers) < halves).all(axis=2).any()


def test_a_texture_keeps_its_edges_in_a_close_up_and_in_a_browser(head):
    view = face_view(canthus.locate(painted(head)), ["nasion"])
    red, green, _ = np.moveaxis(np.asarray(Panels(view).close_ups(800), int)[:, -220:], 2, 0)
    assert 0.1 < np.mean(red > green + 70) < 0.5
    mesh = for_browser(view.layers[0], np.array(list(view.anatomy_mm.values())))
    lips_mm = mesh.points[(mesh.own_colours == LIP_COLOUR).all(axis=1) & (mesh.points[:, 2] > -20)]
    assert len(mesh.points) <= 40_000
    assert len(lips_mm) > 300
    assert np.ptp(lips_mm[:, 0]) == pytest.approx(np.ptp(head.landmarks[12:14, 0]), abs=6)


def test_a_coloured_cloud_with_unusable_points_is_drawn_in_its_colours(cloud):
    points = np.vstack([cloud, [[np.nan, 0, 0], [np.inf, 0, 0], [1e30, 0, 0]]])
    colours = np.where(points[:, :1] > 0, [0, 0, 255], [255, 0, 0]).astype(np.uint8)
    red, _, blue = np.moveaxis(
        np.asarray(Panels(faceless_view(canthus.Scan(points, None, colours))).front_and_side(SIZE), int), 2, 0
    )
    assert min(np.mean(red > blue + 150), np.mean(blue > red + 150)) > 0.05


def test_a_distance_map_shows_a_swelling_where_it_is(head, mesh, rng):
    swollen = with_swelling(head, np.array([50, 0, -15]), 14, 6)
    result = canthus.register(face_with_loss(swollen, rng, 0).points, mesh, exclude=["left"])
    front = np.asarray(Panels(registration_views(result)[2]).front_and_side(380), int)[:, :380]
    red, _, blue = np.moveaxis(front, 2, 0)
    is_far, is_near = red > blue + 60, blue > red + 60
    assert is_far[:, 190:].sum() > 300 + 10 * is_far[:, :190].sum()  # the subject's left is the viewer's right
    assert is_near.sum() > 5 * is_far.sum()
