"""Independent random streams, so that no validation or test head is ever trained on."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    FINDER_SCENES = 1
    FINDER_BATCHES = 2
    CLEAN = 3
    OCCLUSION = 4
    FACE_MODEL = 5
    VALIDATION = 6
    TEST = 7

    def rng(self, seed: int, index: int = 0) -> np.random.Generator:
        """The generator for one step or case. It depends on nothing before it, so a run resumes exactly."""
        return np.random.default_rng([seed, self.value, index])
