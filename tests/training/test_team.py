import subprocess
import sys

import pytest
import torch

import canthus
from canthus.datasets.generated import GeneratedCorpus
from canthus.study.networks.designs import DESIGNS
from canthus.study.networks.tasks import study_task
from canthus.study.settings import read_preset
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL
from canthus.training.loop.team import Team, alone
from canthus.training.loop.train import train

SETTINGS = """
seed = 2
generated = { people = 20 }
training = { steps = 4, batch = 3, width = 12, layers = 1, points = 4096, graphs = { voxel_mm = 8 } }
testing = { densities = [] }
"""
RECIPE = """
seed = 2
finder = { steps = 3, batch = 32, width = 32, blocks = 1, scenes_per_round = 4 }
clean = { steps = 1, batch = 2 }
occlusion = { steps = 1, batch = 2 }
"""


def in_two_processes(folder, *arguments):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, *loopback, "-m", "canthus", *arguments, "--heads", SMALL_HEAD_MODEL, "-o", "out"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def flat(state):
    return torch.cat([weights.flatten() for weights in state.values()])


@pytest.fixture
def task(heads, tmp_path):
    (tmp_path / "study.toml").write_text(SETTINGS)
    recipe = read_preset(str(tmp_path / "study.toml")).training
    return study_task(DESIGNS["occlusion"], recipe, GeneratedCorpus(heads, 20, 1, 2), 2, alone().device)


def test_two_processes_train_what_one_does(task, tmp_path):
    out = in_two_processes(tmp_path, "evaluate", "--preset", "study.toml", "--table", "4", "--jobs", "1")
    assert out.count("Wrote") == 1
    assert (tmp_path / "out/table-4.csv").exists()
    (checkpoint,) = tmp_path.glob("out/cache/models/*/checkpoint.pt")
    untrained = flat(task.network.state_dict())
    list(train(task, tmp_path / "alone.pt", "", alone()))
    trained, together = flat(task.network.state_dict()), flat(torch.load(checkpoint)["parts"][0])
    # Against the whole change, since Adam scales up the rounding in a gradient that is nearly nothing.
    assert (together - trained).norm() < 0.05 * (trained - untrained).norm()


def test_two_processes_share_the_finders_batch(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    in_two_processes(tmp_path, "train", "recipe.toml", "--only", "finder")
    assert torch.load(tmp_path / "out/finder.pt")["steps_done"] == 3


def test_a_team_larger_than_the_batch_is_refused(task, tmp_path):
    with pytest.raises(canthus.UsageError, match="a batch of 3 cannot be shared by 4"):
        next(train(task, tmp_path / "never.pt", "", Team(alone().device, 0, 4)))
