"""Run the two experts on a face whose pose is roughly known."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from canthus.detection.experts.fusion import Predictions
from canthus.detection.experts.graphs import face_graph
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, move
from canthus.landmarks import upright_from_five
from canthus.model.loading import Bundle
from canthus.system.cores import side_by_side

_STRAIGHT_ENOUGH_MM = 7.0


class ExpertPass(NamedTuple):
    upright_from_cloud: Floats
    """The frame of everything else here."""
    predictions: Predictions
    points_mm: Floats
    """The crop that the experts saw."""
    skin: Floats
    """The chance that each of those points is bare skin."""


def run_experts(
    points_mm: Floats,
    upright_from_cloud: Floats,
    bundle: Bundle,
    *,
    ask_clean: bool = True,
    may_straighten: bool = True,
) -> ExpertPass | None:
    """Ask both experts. None if the crop is nearly empty.

    Without `ask_clean`, the Occlusion expert answers for both.
    If it finds the pose farther off than it was trained on, it looks again, straightened.
    """
    settings = bundle.manifest.graphs
    if (graph := face_graph(move(upright_from_cloud, points_mm), settings)) is None:
        return None
    outputs, clean = side_by_side(lambda: bundle.occlusion(*graph), lambda: bundle.clean(*graph) if ask_clean else None)
    occlusion, visibility_logits, log_variances, skin_logits = (output.astype(float) for output in outputs)
    five_mm = occlusion * settings.unit_mm
    straighter = upright_from_five(five_mm)
    if may_straighten and lengths(move(straighter, five_mm) - five_mm).mean() > _STRAIGHT_ENOUGH_MM:
        return run_experts(
            points_mm, straighter @ upright_from_cloud, bundle, ask_clean=ask_clean, may_straighten=False
        )
    clean_mm = clean[0].astype(float) * settings.unit_mm if clean else five_mm
    predictions = Predictions(clean_mm, five_mm, expit(visibility_logits), np.exp(log_variances / 2))
    return ExpertPass(upright_from_cloud, predictions, graph.points * settings.unit_mm, expit(skin_logits))
