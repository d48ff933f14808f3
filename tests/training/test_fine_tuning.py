import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from support import landmark_vertices

import canthus
from canthus.detection.experts.graphs import face_graph
from canthus.geometry.rigid import lengths
from canthus.landmarks import NAMES
from canthus.model.loading import SHIPPED_BUNDLE
from canthus.training.bundle.export import load_exported
from canthus.training.fine_tuning.landmark_transfer import with_landmarks
from canthus.training.networks.clean import CleanExpert
from canthus.training.networks.occlusion import OcclusionExpert


def vertex_near(heads, position_mm):
    return int(np.argmin(lengths(heads.neutral - position_mm)))


def test_the_shipped_experts_load_back_from_their_exports(cloud):
    bundle = canthus.load_bundle()
    graph = face_graph(cloud, bundle.manifest.graphs)
    for name, network in (("clean", CleanExpert(96, 6)), ("occlusion", OcclusionExpert(96, 6, torch.zeros(5, 3)))):
        load_exported(network, SHIPPED_BUNDLE / f"{name}.onnx")
        found = network(*map(torch.as_tensor, graph)).landmarks.detach()
        assert_allclose(found, getattr(bundle, name)(*graph)[0], atol=1e-4)


def test_new_landmarks_leave_the_face_models_surface_as_it_was():
    model = canthus.load_bundle().face_model
    places = dict(zip(["cheek", "nasion"], model.mean[model.triangles[[100, 900]]].mean(axis=1), strict=True))
    changed = with_landmarks(model, places)
    assert changed.landmark_names == (*NAMES, "cheek")
    for points_mm in (changed.mean_landmarks, changed.surface.mean):
        assert_allclose(points_mm[[len(NAMES), NAMES.index("nasion")]], list(places.values()), atol=1e-3)
    assert_allclose(changed.landmark_basis[:, :5], model.landmark_basis[:, :5])
    assert_allclose(*(each.surface.mean[each.surface.triangles] for each in (changed, model)))


def test_a_laboratory_gets_a_bundle_with_its_own_landmarks(run, laboratory, heads, tmp_path):
    # Without the paper's five, and with a nasion well above ours.
    higher_nasion = heads.neutral[landmark_vertices(heads)["nasion"]] + [0, 9, 0]
    own = {"<b>Cheek</b>": vertex_near(heads, [45, 5, -5]), "nasion": vertex_near(heads, higher_nasion)}
    truth = laboratory(
        [f"patient{number}" for number in range(5)], own | {"chin": landmark_vertices(heads)["pogonion"]}
    )
    unseen, marks = truth.popitem()
    unseen.with_suffix(".csv").unlink()
    unseen = unseen.rename(tmp_path / "unseen.ply")
    (tmp_path / "short.toml").write_text("steps = 2\nbatch = 1")

    status, out, _ = run("train", "short.toml", "--scans", "lab", "-o", "out")
    assert status == 0
    assert "Train: 2 scans of 2 subjects" in out
    face = canthus.locate(unseen, model=tmp_path / "out/bundle")
    assert set(face.landmarks) == {*NAMES, *marks}
    for name, position in marks.items():
        assert 1000 * lengths(face.landmarks[name].position - position) < 2.5
    shipped = canthus.locate(unseen)
    assert 1000 * lengths(shipped.landmarks["nasion"].position - marks["nasion"]) > 5
    assert 0 < 1000 * lengths(face.experts.occlusion - shipped.experts.occlusion).max() < 3
    assert (
        np.array(face.bundle.manifest.radii.intercepts[: len(NAMES)]) >= shipped.bundle.manifest.radii.intercepts
    ).all()
    assert not any(b"patient" in path.read_bytes() for path in (tmp_path / "out/bundle").iterdir())

    outputs = [word for suffix in ("json", "csv", "tps", "html", "png") for word in ("-o", f"face.{suffix}")]
    assert run("locate", unseen, "--model", "out/bundle", *outputs).status == 0
    assert "<b>Cheek" not in (tmp_path / "face.html").read_text("utf-8")
    assert "chin" in canthus.read_landmarks("face.json").landmarks
    assert run("register", unseen, unseen, "--model", "out/bundle").status == 0


@pytest.mark.parametrize("cause", ["off the model", "wanders"])
def test_a_landmark_that_cannot_be_learnt_is_refused_before_training(run, laboratory, heads, tmp_path, cause):
    own = dict(landmark_vertices(heads)) | (
        {"inion": vertex_near(heads, [0, 40, -200])} if cause == "off the model" else {}
    )
    laboratory(["a", "b", "c", "d"], own)
    (tmp_path / "lab/splits.csv").write_text("subject,split\na,train\nb,train\nc,validation\nd,test")
    if cause == "wanders":
        text = (tmp_path / "lab/a.csv").read_text("utf-8")
        (tmp_path / "lab/a.csv").write_text(text.replace("glabella", "other").replace("pogonion", "glabella"))
    status, _, err = run("train", "--scans", "lab", "-o", "out")
    assert status == 1
    assert cause in err
    assert not (tmp_path / "out").exists()
