import json
from itertools import islice

import msgspec
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import canthus
from canthus.cli import main
from canthus.detection.experts.graphs import face_graph
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL
from canthus.training.bundle.export import OUTPUTS
from canthus.training.bundle.run import NETWORKS, Run
from canthus.training.loop import train as loop
from canthus.training.loop.team import alone
from canthus.training.recipe import STANDARD_RECIPE, Recipe, read_settings

TINY = """
seed = 3
finder = { steps = 60, batch = 128, width = 32, blocks = 1, scenes_per_round = 30, learning_rate = 0.01 }
clean = { steps = 60, batch = 1, width = 24, layers = 1, learning_rate = 0.01 }
occlusion = { steps = 30, draped_steps = 10, batch = 1, width = 24, layers = 1, learning_rate = 0.01 }
graphs = { voxel_mm = 7 }
face_model = { people = 60, modes = 12, spacing_mm = 5, surface_spacing_mm = 5 }
validation = { heads = 3 }
calibration = { scenes = 0, prior_couples = 0, couples = 0 }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "tiny.toml").write_text(TINY)
    return folder


@pytest.fixture(scope="module")
def tiny(folder, heads):
    return Run(read_settings(folder / "tiny.toml", Recipe), [heads], folder, alone())


@pytest.fixture(scope="module")
def trained(tiny):
    tasks = {name: tiny.task(name) for name in NETWORKS}
    return {name: (task.network, list(tiny.train(name, task))) for name, task in tasks.items()}


@pytest.fixture(scope="module")
def bundle(folder, trained):
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(folder / "tiny.toml"), "--heads", str(SMALL_HEAD_MODEL), "-o", str(folder)])
    return canthus.load_bundle(folder / "bundle")


@pytest.mark.parametrize("name", NETWORKS)
def test_the_loss_falls(trained, name):
    losses = [report.loss for report in trained[name][1]]
    assert np.mean(losses[-10:]) < 0.85 * np.mean(losses[:4])


@pytest.mark.parametrize("name", NETWORKS)
def test_a_killed_run_resumes_to_the_same_weights(tiny, trained, name, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    broken = Run(tiny.recipe, tiny.heads, tmp_path, tiny.team)
    list(islice(broken.train(name, broken.task(name)), 17))
    task = broken.task(name)
    assert next(iter(list(broken.train(name, task)))).step == 18
    torch.testing.assert_close(task.network.state_dict(), trained[name][0].state_dict(), rtol=0, atol=0)


def test_a_checkpoint_of_other_settings_is_not_resumed(tiny, trained):
    other = Run(msgspec.structs.replace(tiny.recipe, seed=4), tiny.heads, tiny.folder, tiny.team)
    with pytest.raises(canthus.UsageError, match=r"clean\.pt: made with other settings"):
        next(other.train("clean", other.task("clean")))


def test_a_damaged_checkpoint_is_named(tiny, tmp_path):
    (tmp_path / "clean.pt").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(canthus.InputError, match=r"clean\.pt: the checkpoint is damaged"):
        next(loop.train(tiny.task("clean"), tmp_path / "clean.pt", "", tiny.team))


@pytest.mark.parametrize("name", NETWORKS)
def test_the_export_gives_pytorchs_output(bundle, trained, name, cloud, rng):
    for points in (cloud, cloud[cloud[:, 0] > 10]):
        inputs = face_graph(points, bundle.manifest.graphs)
        if name == "finder":
            inputs = [rng.normal(size=(len(points) // 100, 256)).astype(np.float32)]
        expected = trained[name][0](*map(torch.as_tensor, inputs))
        for output, actual in zip(OUTPUTS[name], getattr(bundle, name)(*inputs), strict=True):
            assert_allclose(actual, getattr(expected, output).detach(), rtol=1e-4, atol=1e-4)


def test_a_bundle_records_what_made_it_and_no_path(bundle, folder):
    provenance = json.loads((folder / "bundle/manifest.json").read_text("utf-8"))["provenance"]
    assert provenance["recipe"]["seed"] == 3
    assert provenance["command"].startswith("canthus train tiny.toml --heads=small_head.npz")
    for path in (folder / "bundle").iterdir():
        assert b"site-packages" not in path.read_bytes()
        assert str(folder.parent).encode() not in path.read_bytes()


def test_the_shipped_bundle_came_from_the_shipped_recipe():
    recorded = canthus.load_bundle().manifest.provenance["recipe"]
    assert msgspec.convert(recorded, Recipe) == read_settings(STANDARD_RECIPE, Recipe)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(TINY + "sead = 1", "unknown field `sead`"), (TINY.replace("60", "0"), "steps"), ("seed = ", "Invalid value")],
)
def test_a_wrong_recipe_is_refused(run, tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    status, _, err = run("train", "bad.toml", "--heads", SMALL_HEAD_MODEL, "-o", "out")
    assert (status, err.count("\n")) == (1, 1)
    assert "bad.toml" in err
    assert cause in err


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_never_falls_back(run):
    status, _, err = run("train", "--heads", SMALL_HEAD_MODEL, "-o", "out", "--device", "cuda")
    assert status == 2
    assert "no CUDA device" in err
