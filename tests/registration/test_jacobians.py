"""The derivatives that the fits and the bound rest on, against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import finite_differences

import canthus
from canthus.geometry.normal_equations import TWIST, WEIGHTS, point_jacobian
from canthus.geometry.rigid import dots, from_twist, motion_rows, move, normalised, random_pose
from canthus.registration import icp
from canthus.registration.bound import target_jacobian
from canthus.registration.differences import space_fields


@pytest.fixture(scope="module")
def fitted(mesh):
    """Of a whole head, so that the scalp's families are among the differences."""
    moved = canthus.Scan(move(random_pose(np.random.default_rng(1)), mesh.points), mesh.triangles)
    return canthus.register(moved, mesh).uncertainty.fitted


def test_the_rows_of_a_twist_and_a_scale(rng):
    points, directions = rng.normal(0, 50, (20, 3)), normalised(rng.normal(size=(20, 3)))
    expected = finite_differences(lambda x: dots(move(from_twist(x), points) * (1 + x[6]), directions), 7)
    assert_allclose(motion_rows(points, directions), expected, atol=1e-4)
    assert_allclose(
        point_jacobian(points[0]), finite_differences(lambda x: move(from_twist(x), points[0]), 6), atol=1e-4
    )


def test_the_heights_by_the_pose_and_every_difference(fitted):
    probes, differences, estimate = fitted.probes, fitted.differences, fitted.alignment.estimate
    match = fitted.alignment.match

    def along_normals(change):
        displacements_mm = differences.displacements_mm(estimate.weights + change[WEIGHTS], probes.normals)
        pose = from_twist(change[TWIST]) @ estimate.fixed_from_moving
        return dots(move(pose, probes.points_mm + displacements_mm), match.normals)

    expected = finite_differences(along_normals, 6 + differences.count, step=1e-3)
    assert "scalp" in differences.families
    # The fit took its last step after it made the Jacobian, which moves a lever by a fraction of a millimetre.
    assert_allclose(fitted.alignment.jacobian[:, TWIST], expected[:, TWIST], atol=0.3)
    assert_allclose(fitted.alignment.jacobian[:, WEIGHTS], expected[:, WEIGHTS], atol=0.01)


def test_a_target_by_the_pose_and_the_bends_of_space(fitted):
    target_mm, pose = np.array([30.0, 60, -110]), fitted.alignment.fixed_from_moving
    in_moving_mm = move(np.linalg.inv(pose), target_mm)

    def moved(change):
        fields, families = space_fields(fitted.probes, in_moving_mm[None]), fitted.differences.families
        bend_mm = sum(field[0] @ change[WEIGHTS][families[name]] for name, field in fields.items())
        return move(from_twist(change[TWIST]) @ pose, in_moving_mm + bend_mm)

    expected = finite_differences(moved, 6 + fitted.differences.count)
    assert_allclose(target_jacobian(fitted, target_mm), expected, atol=1e-4)


@pytest.mark.parametrize("rows", [50, 4000])
def test_the_normal_equations_give_the_least_squares_step(rng, rows):
    jacobian, residuals = rng.normal(size=(rows, 40)).astype(np.float32), rng.normal(size=rows)
    roots = rng.uniform(0.5, 2, rows).astype(np.float32)
    expected = np.linalg.lstsq(jacobian * roots[:, None], residuals * roots)[0]
    assert_allclose(icp.surface_term(jacobian, residuals, roots).solve(), expected, atol=1e-3)
