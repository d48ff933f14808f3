"""Remake the small head model that ships in the package: python scripts/make_small_head.py HEADS"""

import sys
from pathlib import Path

import numpy as np

from canthus.synthetic.people.condense import condense
from canthus.synthetic.people.facekit import read_head_model
from canthus.synthetic.people.head_model import SMALL_HEAD_MODEL

condense(read_head_model(Path(sys.argv[1])), np.random.default_rng(0)).save(SMALL_HEAD_MODEL)
