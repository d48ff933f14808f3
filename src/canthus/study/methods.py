"""What can be asked about a view: a trained network, the shipped pipeline, or the truth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy.special import expit, softmax

from canthus.api.locate import locate
from canthus.datasets.protocol import PosedView
from canthus.detection.locate import locate_without_experts_landmarks
from canthus.errors import NoFaceError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths
from canthus.landmarks import FIVE
from canthus.model.loading import load_bundle
from canthus.model.runtime import Network
from canthus.scan import Scan
from canthus.study.cache import Arrays
from canthus.study.networks.designs import Design
from canthus.study.networks.inputs import InputMaker, Inputs
from canthus.study.networks.recipe import StudyRecipe

_DECODED_RESPONSES = 7
_CANDIDATE_REACH = 1.5  # in heatmap widths

InputsOf = Callable[[InputMaker], Inputs]


class Predictor(Protocol):
    @property
    def key(self) -> str:
        """Changes with anything that could change the answers."""

    def __call__(self, view: PosedView, inputs_of: InputsOf) -> Arrays: ...


def shared_inputs(view: PosedView, recipe: StudyRecipe) -> InputsOf:
    """Networks that take the same graph of a view build it once."""
    return cache(lambda make: make(view.points_mm, recipe))


def decode_heatmap(responses: Floats, points_mm: Floats, surface_mm: Floats, width_mm: float) -> Floats:
    """2S-SGCN's second stage: near the highest responses, the surface point whose Gaussian best explains them."""
    highest = np.argsort(responses)[-_DECODED_RESPONSES:]
    distances_mm = lengths(surface_mm - softmax(responses[highest]) @ points_mm[highest])
    candidates_mm = surface_mm[distances_mm <= distances_mm.min() + _CANDIDATE_REACH * width_mm]
    gaussians = np.exp(-0.5 * (lengths(candidates_mm[:, None] - points_mm[highest]) / width_mm) ** 2)
    return np.asarray(candidates_mm[np.square(gaussians - responses[highest]).sum(axis=1).argmin()])


@lru_cache(maxsize=16)
def _opened(path: Path, _sha256: str) -> Network:
    return Network(path.read_bytes())


@dataclass(frozen=True)
class ExportedNetwork:
    design: Design
    recipe: StudyRecipe
    path: Path
    key: str

    def __call__(self, view: PosedView, inputs_of: InputsOf) -> Arrays:
        inputs, unit_mm = inputs_of(self.design.make_inputs), self.recipe.graphs.unit_mm
        outputs = dict(zip(self.design.outputs, _opened(self.path, self.key)(*inputs), strict=True))
        if "heatmaps" in outputs:
            geometry = (inputs[0] * unit_mm, view.points_mm, self.recipe.heatmap_width * unit_mm)
            return {"five_mm": np.array([decode_heatmap(heatmap, *geometry) for heatmap in outputs["heatmaps"].T])}
        answer = {"five_mm": outputs["landmarks"].astype(float) * unit_mm}
        if "visibility_logits" in outputs:
            answer["visibility"] = expit(outputs["visibility_logits"].astype(float))
            answer["sigma"] = np.exp(outputs["log_variances"].astype(float) / 2)
        return answer


class ShippedPipeline:
    """`canthus.locate`, which is told nothing of the pose. A refusal is NaN."""

    @property
    def key(self) -> str:
        return load_bundle().sha256

    def __call__(self, view: PosedView, inputs_of: InputsOf) -> Arrays:
        try:
            face = locate(view.points_mm, "mm")
        except NoFaceError:
            return {"five_mm": np.full((5, 3), np.nan), "fused_mm": np.full((5, 3), np.nan)}
        return {"five_mm": np.array([face.landmarks[name].position for name in FIVE]), "fused_mm": face.experts.fused}


class FinderPipeline:
    """The same, with its fit started from the mean face in the finder's pose. The experts only say what is skin."""

    @property
    def key(self) -> str:
        return f"the finder's pose in {load_bundle().sha256}"

    def __call__(self, view: PosedView, inputs_of: InputsOf) -> Arrays:
        try:
            face = locate_without_experts_landmarks(Scan(view.points_mm), 1.0, load_bundle())
        except NoFaceError:
            return {"five_mm": np.full((5, 3), np.nan)}
        return {"five_mm": np.array([face.landmarks[name].position for name in FIVE])}


@dataclass(frozen=True)
class GroundTruth:
    unit_mm: float

    @property
    def key(self) -> str:
        return f"truth in units of {self.unit_mm} mm"

    def __call__(self, view: PosedView, inputs_of: InputsOf) -> Arrays:
        return {"five_mm": view.five_mm, "visible": view.visible(self.unit_mm)}
