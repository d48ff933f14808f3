import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from scipy.special import expit
from support import DATA

import canthus
from canthus.model.loading import FILES, SHIPPED_BUNDLE
from canthus.registration.bound import Uncertainty
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL
from canthus.training.calibrate import bound, couples, priors, verdict
from canthus.training.calibrate import run as stages
from canthus.training.calibrate.bound import Outcome, fit_bound
from canthus.training.calibrate.records import Reading
from canthus.training.calibrate.regression import TooFewCasesError, fit_logistic
from canthus.training.recipe import STANDARD_RECIPE, Recipe, read_settings

SIGNS = dict.fromkeys([*bound._OF_OWN_RADIUS, *bound._ADDED_MM2], 0.0)


def test_a_logistic_regression_recovers_its_slopes(rng):
    signs = rng.normal([5, 0], [2, 0.1], (8000, 2))
    labels = rng.random(len(signs)) < expit(signs @ [1.5, -10] - 7)
    fitted = fit_logistic([{"a": a, "b": b} for a, b in signs], labels.tolist())
    assert [fitted.intercept, fitted.slopes["a"], fitted.slopes["b"]] == pytest.approx([-7, 1.5, -10], rel=0.1)
    with pytest.raises(TooFewCasesError):
        fit_logistic([{"a": 1.0}] * 100, [True] * 100)


def test_the_bound_holds_in_a_rare_family_and_widens_only_where_its_sign_shows(rng):
    def outcome(is_rare):
        errors_mm = np.linalg.norm(rng.normal(0, 0.6 if is_rare else 0.25, (4, 3)), axis=1).tolist()
        signs = SIGNS | {"always": 1.0, "covering": float(is_rare)}
        return Outcome({"rare" if is_rare else "usual"}, Reading(errors_mm, [0.5] * 4, signs, {}, 1, 0, 0))

    model = fit_bound([outcome(index % 20 == 0) for index in range(4000)])
    for is_rare, least_mm, most_mm in ((False, 0.68, 0.85), (True, 1.65, 2.1)):  # 2.8 standard deviations hold 95 %
        assert least_mm < Uncertainty(None, outcome(is_rare).reading.widening_signs, model).bound95_mm(0.5) < most_mm


def test_the_limit_on_identity_lies_beyond_the_strangers_seen(rng):
    log_odds = rng.exponential(size=2000)
    assert log_odds.max() <= verdict._beyond_the_tail(log_odds) == pytest.approx(np.log(8000), abs=1.5)


def test_the_priors_learn_a_skin_offset_that_the_pairs_have(head, rng):
    bundle, shown = canthus.load_bundle(), []
    view = couples._sitting(head, "camera's cloud", set(), "rough fit", bundle, rng)
    for offset_mm in (-1.5, 1.5):
        thickened = replace(head, vertices=head.vertices + offset_mm * head.model.normals)
        image = couples._sitting(thickened, "image's skin", set(), "rough fit", bundle, rng)
        shown.append(priors.shown_by(couples.Case("one person", view, image, couples.Request()), bundle.calibration))
    before, after = bundle.calibration, priors.with_priors(bundle.calibration, 10 * shown)
    assert after.prior_sigmas_mm["surface and surface"]["offset"] == pytest.approx(1.5, abs=0.3)
    assert after.prior_sigmas_mm["depth and image"] == before.prior_sigmas_mm["depth and image"]


def write_recipe(path, scenes, couples):
    sizes = f"[calibration]\nscenes = {scenes}\nprior_couples = 0\ncouples = {couples}\n"
    path.write_text(STANDARD_RECIPE.read_text("utf-8") + sizes, "utf-8")


def test_the_command_calibrates_a_bundle_alone_and_resumes(run, tmp_path, cloud, monkeypatch):
    write_recipe(tmp_path / "small.toml", scenes=100, couples=1)
    command = "train", "small.toml", "--heads", SMALL_HEAD_MODEL, "--only", "calibration", "-o", "out"
    status, out, _ = run(*command)
    assert status == 0
    assert "priors, bound and verdict" in " ".join(out.split())
    shipped, fitted = canthus.load_bundle(), canthus.load_bundle(tmp_path / "out/bundle")
    assert fitted.manifest.sha256 == shipped.manifest.sha256
    assert fitted.calibration.acceptance != shipped.calibration.acceptance
    assert fitted.calibration.bound == shipped.calibration.bound
    assert fitted.manifest.provenance["calibration"]["inherited"] == ["priors", "bound and verdict"]
    assert canthus.locate(cloud, model=fitted).landmarks

    (tmp_path / "out/bundle").rename(tmp_path / "first")
    monkeypatch.setattr(stages, "_run_job", lambda *_: pytest.fail("a finished job was run again"))
    assert run(*command).status == 0
    assert canthus.load_bundle(tmp_path / "out/bundle").sha256 == fitted.sha256


def test_a_bundle_is_judged_by_its_own_calibration(tmp_path, cloud, mesh):
    for name in FILES:
        (tmp_path / name).write_bytes((SHIPPED_BUNDLE / name).read_bytes())
    manifest = json.loads((SHIPPED_BUNDLE / "manifest.json").read_text("utf-8"))
    manifest["calibration"]["bound"]["added_mm2"]["always"] = 100
    (tmp_path / "manifest.json").write_text(json.dumps(manifest), "utf-8")
    assert canthus.register(cloud, mesh, model=tmp_path).mid_head_bound95_mm > 10
    del manifest["calibration"]["prior_sigmas_mm"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest), "utf-8")
    with pytest.raises(canthus.BundleError, match="prior_sigmas_mm"):
        canthus.load_bundle(tmp_path)


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_bundle_registers_and_can_be_calibrated(run, tmp_path, cloud, mesh, version):
    old, shipped = canthus.load_bundle(DATA / f"format-{version}/bundle"), canthus.load_bundle()
    # The sample's networks are too small to find a face, so the shipped ones stand in.
    usable = replace(old, finder=shipped.finder, clean=shipped.clean, occlusion=shipped.occlusion)
    assert np.allclose(canthus.register(cloud, mesh, model=usable).matrix, np.eye(4), atol=0.3)

    write_recipe(tmp_path / "none.toml", scenes=0, couples=0)
    options = "--only", "calibration", "--start-from", DATA / f"format-{version}/bundle", "-o", "out"
    assert run("train", "none.toml", "--heads", SMALL_HEAD_MODEL, *options).status == 0
    renewed = canthus.load_bundle(tmp_path / "out/bundle")
    assert (renewed.manifest.format_version, renewed.calibration) == (3, old.calibration)
    assert np.array_equal(renewed.face_model.mean_landmarks, old.face_model.mean_landmarks)


def test_the_shipped_calibration_came_from_the_shipped_recipe():
    recorded = canthus.load_bundle().manifest.provenance["calibration"]
    assert recorded["recipe"] == msgspec.to_builtins(read_settings(STANDARD_RECIPE, Recipe).calibration)
    assert recorded["inherited"] == []
