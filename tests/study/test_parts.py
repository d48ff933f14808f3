from dataclasses import replace as changed

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from numpy.testing import assert_allclose
from scipy.stats import wilcoxon
from support import DATA

from canthus.datasets.corpus import Split
from canthus.datasets.generated import GeneratedCorpus
from canthus.detection.experts.fusion import Predictions
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import from_twist, invert, lengths, move, procrustes
from canthus.geometry.sampling import farthest_points, voxel_means
from canthus.study.claims import CLAIMS, judge_claims
from canthus.study.conditions import FLIP, Condition, Views
from canthus.study.experiments import statistics, stress
from canthus.study.experiments.fusion import resampled_choices
from canthus.study.experiments.strategies import fit_strategies, oracle
from canthus.study.methods import decode_heatmap
from canthus.study.networks import tasks
from canthus.study.networks.designs import COMPARED, DESIGNS
from canthus.study.networks.tasks import build_network, study_task
from canthus.study.results.captions import captions
from canthus.study.settings import read_preset
from canthus.training.loop.budget import CoreTime, Spent
from canthus.training.loop.team import alone
from canthus.training.loop.train import spent_on, train
from canthus.training.tasks import objectives

QUICK = read_preset("quick")
SMALL = replace(QUICK.training, width=24, layers=2, points=2048, batch=1, steps=40, learning_rate=0.01)


@pytest.fixture(scope="module")
def corpus(heads):
    return GeneratedCorpus(heads, 30, 1, 1)


@pytest.fixture(scope="module")
def views(corpus):
    return Views(corpus, 1, 16_384)


def test_the_baseline_has_the_papers_number_of_parameters():
    network = build_network("stratified", read_preset("paper").training, np.zeros((5, 3)))
    assert sum(parameter.numel() for parameter in network.parameters()) == 206_309


@pytest.mark.parametrize("name", ["2s-sgcn", "pointnet2", "unified"])
def test_a_comparator_learns_with_all_its_weights(corpus, tmp_path, name):
    task = study_task(DESIGNS[name], SMALL, corpus, 1, alone().device)
    losses = [report.loss for report in train(task, tmp_path / "network.pt", "", alone())]
    assert np.mean(losses[-10:]) < 0.8 * np.mean(losses[:4])
    assert all(torch.any(parameter.grad != 0) for parameter in task.network.parameters())


def test_a_budget_of_processor_time_is_spent_across_a_kill(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("canthus.training.loop.train._CHECKPOINT_SECONDS", 0)
    task = changed(study_task(DESIGNS["clean"], SMALL, corpus, 1, alone().device), budget=CoreTime(1.0))
    next(train(task, checkpoint := tmp_path / "network.pt", "", alone()))
    assert spent_on(checkpoint, "").core_seconds > 0
    reports = list(train(task, checkpoint, "", alone()))
    assert (reports[0].step, reports[-1].share_done) == (2, 1)
    assert spent_on(checkpoint, "").core_seconds >= 1
    assert all(report.share_done < 1 for report in reports[:-1])


def test_farthest_points_are_each_the_farthest(rng):
    points = rng.normal(size=(200, 3))
    chosen = farthest_points(points, 20)
    for count in range(1, 20):
        assert chosen[count] == Cloud(points[chosen[:count]]).nearest(points)[0].argmax()


def test_a_true_heatmap_decodes_finer_than_the_networks_points(cloud, head):
    points_mm = voxel_means(cloud, 4.0)
    for mark in head.five:
        responses = np.exp(-0.5 * (lengths(points_mm - mark) / 4) ** 2)
        assert lengths(decode_heatmap(responses, points_mm, cloud, 4) - mark) < lengths(cloud - mark).min() + 0.6


def test_a_views_conditions_share_its_pose_and_hole(views):
    lost = views.of(Split.TEST, 1, Condition(0.3))
    thinned = views.of(Split.TEST, 1, Condition(0.3, density=0.25))
    reference = views.reference(Split.TEST, 1)
    assert (len(lost.points_mm), len(thinned.points_mm)) == (11_469, 2868)
    assert not Cloud(lost.points_mm).nearest(thinned.points_mm)[0].any()
    assert_allclose(views.of(Split.TEST, 1, Condition(0.3, is_flipped=True)).points_mm, move(FLIP, lost.points_mm))
    assert_allclose(reference.five_mm, lost.five_mm)
    assert 0.3 < Cloud(reference.points_mm).nearest(lost.points_mm)[0].mean() < 1.2


def scenes(rng, count):
    """The Clean expert is exact where a landmark is visible and far off elsewhere, and the outputs show which."""
    truth_mm, visible = rng.normal(0, 30, (count, 5, 3)), rng.random((count, 5)) < 0.6
    clean_mm = truth_mm + rng.normal(size=truth_mm.shape) * np.where(visible, 0.1, 20)[..., None]
    occlusion_mm = truth_mm + rng.normal(size=truth_mm.shape)
    return Predictions(clean_mm, occlusion_mm, np.where(visible, 0.99, 0.01), np.where(visible, 0.02, 0.2)), truth_mm


def test_routers_learn_on_validation_what_the_oracle_knows(rng):
    strategies, (test, truth_mm) = fit_strategies(*scenes(rng, 300)), scenes(rng, 300)
    errors_mm = {title: lengths(strategy(test) - truth_mm).mean() for title, strategy in strategies.items()}
    best_mm = lengths(oracle(test, truth_mm) - truth_mm).mean()
    assert best_mm < 0.6 * lengths(test.occlusion_mm - truth_mm).mean()
    learned = [error_mm for title, error_mm in errors_mm.items() if "learned" in title.lower()]
    assert_allclose([*learned, errors_mm["Visibility hard routing"]], [best_mm] * 5, rtol=0.05)
    assert best_mm < errors_mm["Uncertainty-weighted soft fusion"] < errors_mm["Simple average"]


def test_the_bootstrap_recovers_a_clear_winner_and_not_a_chance_one(rng):
    errors_mm = rng.random((2, 2, 100, 5))
    errors_mm -= errors_mm.mean(axis=(1, 2, 3), keepdims=True)
    assert 50 < resampled_choices(errors_mm, 200, rng).count(0) < 150
    errors_mm[0] += 0.2
    assert resampled_choices(errors_mm, 200, rng) == [1] * 200


def test_a_family_is_corrected_by_holms_steps(rng):
    differences = {"clear": rng.normal(1, 1, 80), "faint": rng.normal(0.3, 1, 80), "none": np.zeros(80)}
    rows = statistics.paired_family(differences, QUICK)
    expected = [3 * wilcoxon(differences["clear"]).pvalue, 2 * wilcoxon(differences["faint"]).pvalue, 1]
    assert_allclose([row["Holm p"] for row in rows.values()], expected)
    normal = differences["clear"].mean() + np.array([-1.96, 1.96]) * differences["clear"].std() / np.sqrt(80)
    assert_allclose([rows["clear"]["95% CI low"], rows["clear"]["95% CI high"]], normal, atol=0.02)


def test_calibration_risk_and_refusals_on_worked_examples():
    bins = statistics.calibration(np.array([0.05, 0.05, 0.9, 1.0]), np.array([False, True, True, True]))
    assert_allclose(bins.expected_error, (0.45 + 0.05) / 2)
    assert_allclose(statistics.risk_by_coverage(np.array([2, 1]), np.array([5.0, 1.0])), [[0.5, 1], [1, 3]])
    errors_mm = np.array([1, 7, np.nan, 1])
    assert (statistics.mean(errors_mm), statistics.percent_failed(errors_mm)) == (3, 50)


def published_tables():
    """The paper's, with stand-ins for the comparisons that it did not make."""
    tables = {number: captions().published(number) for number in captions().tables}
    tables["2c"]["Selected"] |= {"Residual weight": 0.8, "Discrepancy threshold (mm)": 7.5}
    tables["1c"] = {label.replace("OASR", "OASR, both experts' budget"): row for label, row in tables["1b"].items()}
    tables["11"] |= {label.replace("Unified OASR", "Occlusion expert"): row for label, row in tables["11"].items()}
    return tables


def test_the_papers_own_tables_bear_out_its_claims():
    table = judge_claims({1: published_tables()}).tables["claims"]
    assert [row["Verdict"] for row in table.values()] == ["Held"] * len(CLAIMS)


def test_a_claim_holds_only_if_it_does_for_every_seed():
    good, bad = published_tables(), published_tables()
    bad["1b"]["Unified OASR, 50% (mm)"] = {"95% CI low": -0.01}

    def verdicts(*tables):
        return [row["Verdict"] for row in judge_claims(dict(enumerate(tables))).tables["claims"].values()]

    assert verdicts(good, bad, good) == ["Held for only 2 of 3 seeds", *verdicts(good)[1:]]
    assert verdicts(bad, bad)[0] == "Did not hold"


def test_the_double_budget_is_twice_the_others(corpus):
    for recipe in (SMALL, replace(SMALL, steps=None, core_minutes=1.0)):
        single, double = (
            study_task(DESIGNS[n], recipe, corpus, 1, alone().device) for n in ("unified", "unified-double")
        )
        assert single.budget.share(Spent(10, 10.0)) == 2 * double.budget.share(Spent(10, 10.0))


def test_one_registration_stands_for_each_of_a_samples_trials(views):
    settings = replace(QUICK.testing, icp_points=20_000, trials=2)
    small = changed(views, points=4096)
    view, reference = small.of(Split.TEST, 0, stress.CONDITION), small.reference(Split.TEST, 0)
    found_mm = move(from_twist(np.array([0.03, 0, 0, 1, 0, 2])), view.five_mm)
    results = stress.stress_sample(
        small, settings, {"found": found_mm[None]}, ["found", stress.DIRECT, stress.PIPELINE], 0
    )
    scores = {name: arrays["errors"] for name, arrays in results.items()}
    for trial, pose in enumerate(stress.trial_poses(1, 0, 2)):
        coarse = procrustes(move(pose, found_mm), reference.five_mm)
        final = stress.plain_icp(move(pose, view.points_mm), Cloud(reference.points_mm), coarse)
        in_full = [stress.pose_errors(stage, invert(pose)) for stage in (coarse, final)]
        assert_allclose(scores["found"][trial, :, :2], in_full, atol=1e-6)
    assert_allclose(scores["found"][:, 0, 0], np.degrees(0.03))
    assert (scores[stress.DIRECT][:, 1, 0] > 90).all()
    assert (scores[stress.PIPELINE][:, 1, :2] < 1).all()


@pytest.mark.parametrize("name", ["quick", "cpu", "paper"])
def test_a_preset_makes_the_samples_that_the_manual_gives(heads, name):
    preset, manual = read_preset(name), (DATA.parents[1] / "docs/evaluation.md").read_text("utf-8")
    corpus = GeneratedCorpus(heads, preset.generated.people, preset.generated.expressions, preset.seed)
    row = next(line for line in manual.splitlines() if line.startswith(f"| `{name}`"))
    assert row.split(" | ")[1] == ", ".join(f"{len(corpus.subjects(split)):,}" for split in Split)


def test_the_papers_preset_gives_every_network_all_the_points(views):
    view, recipe = views.of(Split.TEST, 0, Condition(0)), read_preset("paper").training
    assert {len(design.make_inputs(view.points_mm, recipe)[0]) for design in COMPARED.values()} == {16_384}


@pytest.mark.parametrize(
    ("ablation", "term"), [("no-visibility", "visibility"), ("no-emphasis", "missing"), ("no-structure", "structure")]
)
def test_an_ablation_trains_without_its_term_and_with_all_else_the_same(corpus, monkeypatch, ablation, term):
    def loss(design):
        return sum(study_task(design, SMALL, corpus, 1, alone().device).loss(step, 0).total.item() for step in range(4))

    full, ablated, terms = loss(DESIGNS["occlusion"]), loss(DESIGNS[ablation]), objectives.occlusion_terms
    monkeypatch.setattr(objectives, "occlusion_terms", lambda *given: terms(*given) | {term: torch.zeros(())})
    assert ablated == pytest.approx(loss(DESIGNS["occlusion"]), rel=1e-6)
    assert ablated < full - 1e-4


def test_the_other_ablations_lose_the_prior_branch_and_the_holes(corpus, monkeypatch):
    def task(name):
        return study_task(DESIGNS[name], SMALL, corpus, 1, alone().device)

    full, without_prior = (task(name).network.state_dict().keys() for name in ("occlusion", "no-prior"))
    assert {key.partition(".")[0] for key in full ^ without_prior} == {"prior"}
    shares, corrupted = [], tasks.corrupted
    monkeypatch.setattr(tasks, "corrupted", lambda *given: shares.append(given[2]) or corrupted(*given))
    for name, has_holes in (("no-occlusion", False), ("occlusion", True)):
        for step in range(3):
            task(name).loss(step, 0)
        assert any(shares) is has_holes
