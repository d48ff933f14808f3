"""The paper's experiments, by the number of the table that each makes."""

from collections.abc import Callable
from typing import NamedTuple

from canthus.study.experiments import computation, fusion, large_pose, localisation, robustness
from canthus.study.networks.designs import ABLATIONS, COMPARED
from canthus.study.results.findings import Findings
from canthus.study.study import EXPERTS, Study


class Experiment(NamedTuple):
    run: Callable[[Study], Findings]
    networks: tuple[str, ...]


EXPERIMENTS = {
    1: Experiment(localisation.by_loss, tuple(COMPARED)),
    2: Experiment(fusion.gate_and_search, EXPERTS),
    3: Experiment(fusion.other_strategies, (*EXPERTS, "unified")),
    4: Experiment(fusion.reliability, ("occlusion",)),
    5: Experiment(localisation.by_landmark, EXPERTS),
    6: Experiment(robustness.structured_corruption, (*EXPERTS, "unified")),
    7: Experiment(robustness.ablations, ("occlusion", *ABLATIONS)),
    8: Experiment(computation.cost, computation.NETWORKS),
    9: Experiment(robustness.point_density, EXPERTS),
    10: Experiment(large_pose.registration, large_pose.NETWORKS),
    11: Experiment(large_pose.paired_comparisons, large_pose.NETWORKS),
}
