"""Run the two experts on a face whose pose is roughly known."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from canthus.arrays import Floats
from canthus.detection.bundle import Bundle
from canthus.detection.fusion import Predictions
from canthus.detection.graphs import face_graph
from canthus.geometry.rigid import move
from canthus.landmarks import upright_from_five


class ExpertPass(NamedTuple):
    upright_from_cloud: Floats
    """The frame of everything else here."""
    predictions: Predictions
    points_mm: Floats
    """The crop that the experts saw."""
    skin: Floats
    """The chance that each of those points is bare skin."""


def run_experts(points_mm: Floats, upright_from_cloud: Floats, bundle: Bundle) -> ExpertPass | None:
    """Straighten the face on the Occlusion expert's landmarks, then ask both. None if the crop is nearly empty."""
    settings = bundle.manifest.graphs
    if (graph := face_graph(move(upright_from_cloud, points_mm), settings)) is None:
        return None
    first_guess_mm = bundle.occlusion(*graph)[0].astype(float) * settings.unit_mm
    upright_from_cloud = upright_from_five(first_guess_mm) @ upright_from_cloud
    if (graph := face_graph(move(upright_from_cloud, points_mm), settings)) is None:
        return None
    occlusion, visibility_logits, log_variances, skin_logits = (out.astype(float) for out in bundle.occlusion(*graph))
    clean = bundle.clean(*graph)[0].astype(float)
    predictions = Predictions(
        clean * settings.unit_mm, occlusion * settings.unit_mm, expit(visibility_logits), np.exp(log_variances / 2)
    )
    return ExpertPass(upright_from_cloud, predictions, graph.points * settings.unit_mm, expit(skin_logits))
