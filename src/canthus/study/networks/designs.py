"""The networks of the paper's study: what each is, what it sees and what it is scored on."""

from dataclasses import dataclass, field, replace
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
    """Its mix: the share of its training views that are complete. The others have a spherical hole."""
    weights: OcclusionWeights = field(default_factory=_weights)
    """For the architectures that are trained on Siamese pairs."""
    budgets: int = 1
    """How many times the recipe's steps or minutes it trains for."""

    @property
    def key(self) -> object:
        """All that shapes the trained network. Designs that differ only in title are trained once."""
        return [self.architecture, self.complete_share, self.weights, self.budgets]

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
    "unified-double": Design("Unified OASR, both experts' budget", "unified", 0.5, _weights(prior=0), budgets=2),
    "clean": Design("Clean expert", "clean", 1.0),
    "occlusion": Design("Occlusion expert", "occlusion", COMPLETE_SHARE),
}
"""A rival's mix here is only a default: in a study, it takes that of its best candidate."""
ABLATIONS = {
    "no-occlusion": Design("Without occlusion-specific training", "occlusion", 1.0),
    "no-visibility": Design("Without visibility supervision", "occlusion", COMPLETE_SHARE, _weights(visibility=0)),
    "no-prior": Design("Without global prior branch", "unified", COMPLETE_SHARE, _weights(prior=0)),
    "no-emphasis": Design("Without occluded-coordinate emphasis", "occlusion", COMPLETE_SHARE, _weights(missing=0)),
    "no-structure": Design("Without structural consistency", "occlusion", COMPLETE_SHARE, _weights(structure=0)),
}
REPEATED = ("clean", "occlusion", "unified", "unified-double")
"""Those that are trained with each of the study's seeds. The others have the first."""


def _at_mixes(name: str, *complete_shares: float) -> dict[str, Design]:
    rival = COMPARED[name]
    return {
        f"{name}-{100 * share:.0f}": replace(rival, title=f"{rival.title}, {share:.0%} complete", complete_share=share)
        for share in complete_shares
    }


CANDIDATES = {
    "2s-sgcn": _at_mixes("2s-sgcn", 1.0, 0.5, COMPLETE_SHARE),
    "pointnet2": _at_mixes("pointnet2", 1.0, 0.5, COMPLETE_SHARE),
    "unified": _at_mixes("unified", 0.5, 0.25, COMPLETE_SHARE),
    "unified-double": _at_mixes("unified", 0.5, 0.25, COMPLETE_SHARE),
}
"""For each rival, the networks among which the validation split chooses its mix."""
DESIGNS = COMPARED | ABLATIONS | {name: design for each in CANDIDATES.values() for name, design in each.items()}
