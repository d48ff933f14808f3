"""The whole study at the smallest size, through the command."""

import csv
import json
import shutil
from dataclasses import replace as changed

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from numpy.testing import assert_allclose

from canthus.cli import main
from canthus.datasets.corpus import Split
from canthus.datasets.generated import GeneratedCorpus
from canthus.model.runtime import Network
from canthus.study.conditions import Condition
from canthus.study.experiments import large_pose
from canthus.study.networks.designs import CANDIDATES, COMPARED, DESIGNS, REPEATED
from canthus.study.networks.models import StudyModel
from canthus.study.networks.tasks import build_network
from canthus.study.results.captions import captions
from canthus.study.settings import read_preset
from canthus.study.study import Study
from canthus.study.workers import Workers
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL

SMALLEST = """
label = "<i>Smallest</i>"
seed = 1
generated = { people = 20 }
training = { steps = 3, batch = 1, width = 12, layers = 1, graphs = { voxel_mm = 8 } }
testing = { pipeline_stride = 2, icp_points = 50, timed_runs = 2, interval_resamples = 100, trials = 2 }
"""


def evaluate(folder, *arguments):
    given = ["--preset", folder / "smallest.toml", "--heads", SMALL_HEAD_MODEL, "-o", folder / "out", *arguments]
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", *map(str, given)])


def table(folder, number, within="out"):
    with (folder / f"{within}/table-{number}.csv").open() as file:
        return {row.pop("Row"): row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "smallest.toml").write_text(SMALLEST)
    evaluate(folder, "--jobs", "2")
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.fixture(scope="module")
def study(finished, heads):
    settings = read_preset(str(finished / "smallest.toml"))
    return Study(settings, GeneratedCorpus(heads, 20, 1, 1), finished / "out/cache", Workers())


@pytest.mark.parametrize("number", captions().tables)
def test_every_published_value_has_ours_beside_it(finished, number):
    ours = table(finished, number)
    assert ours
    for label, row in captions().published(number).items():
        if number != "10b" or label not in ("Direct ICP", "Reference landmarks"):
            assert row.keys() <= ours[label].keys()


def test_the_page_holds_every_table_and_figure_and_no_path(finished):
    page = (finished / "out/index.html").read_text("utf-8")
    assert (page.count("<table>"), page.count("data:image/png")) == (len(captions().tables), len(captions().figures))
    assert "[0.470]" in page
    assert "synthetic" in page
    assert "&lt;i&gt;Smallest" in page
    settings = (finished / "out/settings.json").read_text("utf-8")
    assert json.loads(settings)["settings"]["seed"] == 1
    assert str(finished) not in page + settings


def test_the_tables_agree_with_each_other(finished):
    final, one, three = "Final automatic dual expert", table(finished, 1), table(finished, 3)
    assert {
        one[final]["30% mean (mm)"],
        table(finished, 2)["Final automatic gate + selected residual"]["30% (mm)"],
        three[final]["30% (mm)"],
        table(finished, 5)["All landmarks"]["30% mean (mm)"],
        table(finished, 9)["16384 points"]["30% (mm)"],
    } == {one[final]["30% mean (mm)"]}
    gain_mm = float(one["Unified OASR"]["30% mean (mm)"]) - float(one[final]["30% mean (mm)"])
    assert_allclose(float(table(finished, "1b")["Unified OASR, 30% (mm)"]["Mean improvement"]), gain_mm, atol=0.002)
    assert float(one["Shipped bundle: full pipeline"]["0% mean (mm)"]) < 2
    assert table(finished, 10)["Reference landmarks"]["ICP success (%)"] == "100.00"
    assert table(finished, 10)["Direct ICP"]["ICP success (%)"] == "0.00"


def test_the_tables_hold_the_errors_of_the_exported_networks(finished, study):
    """Worked out again here, with none of the study's caching, batching or statistics."""
    errors_mm = np.empty((3, len(study.samples()), 2, 5))
    for level, share in enumerate((0, 0.3, 0.5)):
        for index in study.samples():
            view = study.views.of(Split.TEST, index, Condition(share))
            for place, name in enumerate(("clean", "occlusion")):
                inputs = COMPARED[name].make_inputs(view.points_mm, study.settings.training)
                found_mm = 100 * Network(study.model(name).export_path.read_bytes())(*inputs)[0]
                errors_mm[level, index, place] = np.linalg.norm(found_mm - view.five_mm, axis=1)
    three = table(finished, 3)
    assert_allclose(float(three["Occlusion expert"]["30% (mm)"]), errors_mm[1, :, 1].mean(), atol=0.002)
    assert_allclose(float(three["Best-expert oracle"]["All (mm)"]), errors_mm.min(axis=2).mean(), atol=0.002)


@pytest.mark.parametrize("name", COMPARED)
def test_an_export_gives_pytorchs_output_at_another_size(study, name):
    model, design = study.model(name), COMPARED[name]
    network = build_network(design.architecture, model.recipe, np.zeros((5, 3)))
    network.load_state_dict(torch.load(model.export_path.with_name("checkpoint.pt"))["parts"][0])
    inputs = design.make_inputs(study.views.of(Split.TEST, 0, Condition(0.5)).points_mm, model.recipe)
    expected = network(*map(torch.as_tensor, inputs))
    for output, actual in zip(design.outputs, Network(model.export_path.read_bytes())(*inputs), strict=True):
        assert_allclose(actual, getattr(expected, output).detach(), rtol=1e-3, atol=1e-4)


def test_a_second_run_computes_nothing_and_gives_the_same_tables(finished, copy, monkeypatch):
    monkeypatch.delattr(Workers, "map")
    monkeypatch.delattr(StudyModel, "train")
    for path in copy.glob("out/table-*"):
        path.unlink()
    evaluate(copy, "--jobs", "1")
    assert all(table(copy, number) == table(finished, number) for number in captions().tables)


def test_a_rival_takes_the_mix_that_is_best_on_validation(finished, study):
    mixes, one = table(finished, "1d"), table(finished, 1)
    for rival, candidates in CANDIDATES.items():
        best = min(candidates.values(), key=lambda design: float(mixes[design.title]["All (mm)"]))
        assert [design for design in candidates.values() if mixes[design.title]["Chosen"]] == [best]
        assert study.model(rival).design.complete_share == best.complete_share
    assert study.model("unified-12").fingerprint == study.model("no-prior").fingerprint
    assert study.model("unified-double").record.steps == 2 * study.model("unified").record.steps
    assert float(one["Shipped bundle: full pipeline from the finder's pose alone"]["0% mean (mm)"]) < 2


def test_a_further_seed_changes_the_repeated_networks_and_nothing_else(finished, copy, study):
    first, second = changed(study, settings=replace(study.settings, training_seeds=2)).repeats()
    assert {name for name in DESIGNS if first.model(name).fingerprint != second.model(name).fingerprint} == {*REPEATED}
    assert first.views == second.views
    (copy / "smallest.toml").write_text(f"training_seeds = 2{SMALLEST}")
    evaluate(copy, "--table", "4", "--jobs", "1")
    of_second = table(copy, 4, "out/seed-2")
    assert table(finished, 4) == table(copy, 4) != of_second
    (copy / "smallest.toml").write_text(SMALLEST)
    evaluate(copy, "--table", "4", "--jobs", "1")
    (kept,) = copy.glob("out/earlier-*/seed-2")
    assert (table(kept, 4, "."), list(copy.glob("out/seed-2/*"))) == (of_second, [])


def test_the_claims_are_judged_on_the_tables(finished):
    accuracy = float(table(finished, 4)["Occlusion expert"]["Accuracy (%)"])
    claim = table(finished, "claims")["Visibility is predicted accurately"]
    assert (float(claim["Seed 1"]), claim["Verdict"] == "Held") == (pytest.approx(accuracy, abs=0.01), accuracy > 95)


def test_a_killed_stress_test_keeps_the_samples_that_it_finished(copy, monkeypatch):
    class KilledError(BaseException):
        pass

    def stress_sample(*given, actual=large_pose.stress_sample):
        asked.append(given[-1])
        if asked == [0, 1]:
            raise KilledError
        return actual(*given)

    asked = []
    monkeypatch.setattr(large_pose, "stress_sample", stress_sample)
    monkeypatch.setattr("canthus.study.workers._SAMPLES_PER_TASK", 1)
    (copy / "smallest.toml").write_text(SMALLEST.replace("icp_points = 50", "icp_points = 40"))
    with pytest.raises(KilledError):
        evaluate(copy, "--table", "10", "--jobs", "1")
    evaluate(copy, "--table", "10", "--jobs", "1")
    assert asked == [0, 1, 1]


def test_a_damaged_cache_is_mended_and_one_job_gives_what_two_did(finished, copy):
    for path in [*copy.glob("out/cache/predictions/*"), *copy.glob("out/cache/models/clean-*/network.onnx")]:
        path.write_bytes(path.read_bytes()[:100])
    evaluate(copy, "--table", "2", "--jobs", "1")
    assert table(copy, 2) == table(finished, 2)


def test_a_changed_setting_mixes_in_no_old_result_and_loses_none(finished, copy):
    evaluate(copy, "--table", "4", "--seed", "2", "--jobs", "1")
    assert sorted(path.name for path in copy.glob("out/table-*")) == ["table-4.csv", "table-training.csv"]
    assert table(copy, 4) != table(finished, 4)
    assert list(table(copy, "training")) == ["Occlusion expert"]
    (earlier,) = copy.glob("out/earlier-*")
    assert all((earlier / path.name).read_bytes() == path.read_bytes() for path in finished.glob("out/*.*"))


def test_every_training_setting_names_another_network(study):
    recipe = study.settings.training
    changes = {"steps": 9, "batch": 9, "learning_rate": 9, "weight_decay": 9, "width": 6, "layers": 9}
    changes |= {
        "heatmap_width": 9,
        "points": 9999,
        "average_voxels": False,
        "graphs": replace(recipe.graphs, unit_mm=9),
    }
    assert {*changes, "core_minutes"} == set(recipe.__struct_fields__)
    for key, value in changes.items():
        assert not StudyModel(
            COMPARED["clean"], replace(recipe, **{key: value}), study.corpus, 1, study.cache_folder
        ).is_exported
    assert StudyModel(COMPARED["clean"], recipe, study.corpus, 1, study.cache_folder).is_exported


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--table 12", 2, "no table 12"),
        ("--preset slow", 2, "cpu, paper, quick"),
        ("--preset absent.toml", 1, "absent.toml"),
        ("--preset both.toml", 1, "either `steps` or `core_minutes`"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(run, tmp_path, arguments, status, cause):
    (tmp_path / "both.toml").write_text(SMALLEST.replace("steps = 3", "steps = 3, core_minutes = 1"))
    outcome = run("evaluate", "--heads", SMALL_HEAD_MODEL, "-o", "out", *arguments.split())
    assert outcome.status == status
    assert cause in outcome.err
    assert not (tmp_path / "out").exists()
