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
    SPLIT = 8
    PEOPLE = 9
    EXPRESSIONS = 10
    STUDY_TRAINING = 11
    STUDY_VIEWS = 12
    STUDY_LOSSES = 13
    STRESS_TEST = 14
    BOOTSTRAP = 15
    STUDY_REFERENCES = 16
    CALIBRATION = 17

    def rng(self, seed: int, *indices: int) -> np.random.Generator:
        """The generator for one step or case. It depends on nothing before it, so a run resumes exactly."""
        return np.random.default_rng([seed, self.value, *indices])
