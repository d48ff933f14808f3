"""Take the first few steps of every network of the `paper` preset, and time them.

Usage: python benchmarks/paper_preset.py HEADS
"""

import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from canthus.datasets.generated import GeneratedCorpus
from canthus.study.networks.designs import ABLATIONS, COMPARED
from canthus.study.networks.models import StudyModel
from canthus.study.settings import read_preset
from canthus.synthetic.people.facekit import read_head_models
from canthus.training.loop.team import alone

STEPS = 3

settings = read_preset("paper")
heads = read_head_models(Path(sys.argv[1]))[0]
corpus = GeneratedCorpus(heads, settings.generated.people, settings.generated.expressions, settings.seed)
with TemporaryDirectory() as cache:
    for name, design in (COMPARED | ABLATIONS).items():
        started = time.process_time()
        reports = islice(
            StudyModel(design, settings.training, corpus, settings.seed, Path(cache)).train(alone()), STEPS
        )
        losses = " ".join(f"{report.loss:.4f}" for report in reports)
        print(f"{name}: losses {losses}; {(time.process_time() - started) / STEPS:.1f} core seconds a step", flush=True)
