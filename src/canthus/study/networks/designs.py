"""The ten networks of the paper's study: what each is, what it sees and what it is scored on."""

from dataclasses import dataclass, field
from typing import Literal

from canthus.study.networks.inputs import InputMaker, expert_inputs, hierarchy_inputs, stratified_inputs
from canthus.training.recipe import OcclusionWeights
from canthus.training.tasks.experts import COMPLETE_SHARE

Architecture = Literal["stratified", "pointnet", "clean", "unified", "occlusion"]


def _weights(**dropped: float) -> OcclusionWeights:
    """The study's views are all skin, so that term of ours is off."""
    return OcclusionWeights(skin=0, **dropped)


@dataclass(frozen=True)
class Design:
    title: str
    architecture: Architecture
    complete_share: float
    """Of its training views. The others have a spherical hole."""
    weights: OcclusionWeights = field(default_factory=_weights)
    """For the architectures that are trained on Siamese pairs."""

    @property
    def make_inputs(self) -> InputMaker:
        baselines = {"stratified": stratified_inputs, "pointnet": hierarchy_inputs}
        return baselines.get(self.architecture, expert_inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        """Those that are exported."""
        if self.architecture in ("stratified", "pointnet"):
            return ("heatmaps",)
        return ("landmarks",) if self.architecture == "clean" else ("landmarks", "visibility_logits", "log_variances")


COMPARED = {
    "2s-sgcn": Design("2S-SGCN baseline", "stratified", 1.0),
    "pointnet2": Design("PointNet++ baseline", "pointnet", 1.0),
    "unified": Design("Unified OASR", "unified", 0.5, _weights(prior=0)),
    "clean": Design("Clean expert", "clean", 1.0),
    "occlusion": Design("Occlusion expert", "occlusion", COMPLETE_SHARE),
}
ABLATIONS = {
    "no-occlusion": Design("Without occlusion-specific training", "occlusion", 1.0),
    "no-visibility": Design("Without visibility supervision", "occlusion", COMPLETE_SHARE, _weights(visibility=0)),
    "no-prior": Design("Without global prior branch", "unified", COMPLETE_SHARE, _weights(prior=0)),
    "no-emphasis": Design("Without occluded-coordinate emphasis", "occlusion", COMPLETE_SHARE, _weights(missing=0)),
    "no-structure": Design("Without structural consistency", "occlusion", COMPLETE_SHARE, _weights(structure=0)),
}
DESIGNS = COMPARED | ABLATIONS
