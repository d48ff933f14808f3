"""The derivatives of the face model's fit, against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import finite_differences

from canthus.detection.fitting import descent
from canthus.detection.fitting.schedule import Step
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.normal_equations import NormalEquations
from canthus.geometry.rigid import dots, from_twist, move

MODES = 60


@pytest.fixture(scope="module")
def estimate(face):
    fitted = face.detection.fit.descent.estimate
    return descent.Estimate.of(face.model, fitted.cloud_from_model, fitted.weights[:MODES])


def vertices_after(model, estimate, change):
    """In the frame that the model had before the change."""
    return move(from_twist(change[:6]), estimate.shape + np.einsum("k,kdv->vd", change[6:], model.basis[:MODES]))


def test_the_landmarks_terms(face, estimate):
    model, five_mm, sigmas_mm = face.model, face.detection.five_mm, np.linspace(2, 6, 5)

    def residuals(change):
        own_mm = model.landmarks.of(vertices_after(model, estimate, change))[:5]
        return ((move(np.linalg.inv(estimate.cloud_from_model), five_mm) - own_mm) / sigmas_mm[:, None]).ravel()

    jacobian = -finite_differences(residuals, 6 + MODES)
    terms = descent._experts_term(descent.Problem(model, face.skin_cloud, five_mm, sigmas_mm), estimate, MODES)
    assert_allclose(terms.information, jacobian.T @ jacobian, atol=1e-3)
    assert_allclose(terms.rhs, jacobian.T @ residuals(np.zeros(6 + MODES)), atol=1e-3)


@pytest.mark.parametrize("reuses_information", [False, True])
def test_the_surfaces_terms(face, estimate, rng, monkeypatch, reuses_information):
    model, count = face.model, len(face.model.mean)
    heights_mm, roots = rng.normal(size=count), rng.uniform(0.5, 1, count)
    monkeypatch.setattr(descent, "skin_heights", lambda *_: (heights_mm + model.height_bias_mm, np.ones(count)))
    monkeypatch.setattr(descent, "_root_weights", lambda *_: roots)
    normals = vertex_normals(estimate.shape, model.triangles)
    jacobian = finite_differences(lambda x: roots * dots(vertices_after(model, estimate, x), normals), 6 + MODES)
    information, rhs = jacobian.T @ jacobian, jacobian.T @ (roots * heights_mm)

    step = Step(vertex_share=1.0, identity_modes=None, reuses_information=reuses_information)
    last = NormalEquations(information, rhs) if reuses_information else None
    terms = descent._surface_term(model, model.basis[:MODES], estimate, face.skin_cloud, step, last)
    sizes = np.sqrt(np.diag(information))
    assert_allclose(terms.information / np.outer(sizes, sizes), information / np.outer(sizes, sizes), atol=1e-4)
    assert_allclose(terms.rhs / sizes, rhs / sizes, atol=1e-4)
