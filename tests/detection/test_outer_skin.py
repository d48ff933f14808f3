"""A face is found whatever lies inside the head or around it."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import marching_cubes
from support import positions

import canthus
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import lengths, move, normalised, rigid
from canthus.synthetic.scanners.voxeliser import tissue_share
from canthus.synthetic.surface import sample_skin


def error_mm(scan, head):
    return lengths(positions(canthus.locate(scan, "mm"))[:3] - head.five[:3]).mean()


def test_a_thresholded_volume_with_its_inner_surfaces(head):
    upright_from_index = rigid(2.0 * np.eye(3), [-112, -60, -210])
    tissue = tissue_share(head, upright_from_index, (112, 124, 132))
    depth = ndimage.distance_transform_edt(tissue > 0.5)
    skull = (depth > 2.5) & (depth < 5.5)
    indices, triangles = marching_cubes(ndimage.gaussian_filter(tissue * ~skull, 0.5), 0.5)[:2]
    assert error_mm(canthus.Scan(move(upright_from_index, indices), triangles.astype(np.int64)), head) < 2


@pytest.mark.parametrize("wall_mm", [2, 4])
def test_a_hollow_mask_is_located_on_its_outer_wall(head, wall_mm):
    outer, triangles = head.vertices.astype(float), head.model.triangles[head.model.exposed]
    triangles = triangles[(outer[triangles, 2] > -70).all(axis=1)]
    inner = outer - wall_mm * vertex_normals(outer, head.model.triangles)
    mask = canthus.Scan(np.vstack([outer, inner]), np.vstack([triangles, triangles[:, ::-1] + len(outer)]))
    assert error_mm(mask, head) < error_mm(canthus.Scan(outer, triangles), head) + 0.5


def test_half_a_face_inside_a_smooth_shell(head, rng):
    skin = sample_skin(head, rng, 1.5).points
    shell = [0, 40, -75] + normalised(rng.normal(size=(90_000, 3))) * [110, 130, 125]
    assert error_mm(np.vstack([skin[skin[:, 1] > 0], shell[shell[:, 1] > -20]]), head) < 2.5
