"""The steps of the face model's fit, from coarse to fine. They were set by trial on generated heads."""

from typing import NamedTuple


class Step(NamedTuple):
    """One Gauss-Newton step."""

    vertex_share: float
    """The share of the model's vertices that is compared with the scan. With none, only the landmarks pull."""
    identity_modes: int | None
    """How many are free, from the largest. None frees all."""
    least_noise_mm: float = 0.0
    """A floor under the assumed noise, which widens the robust kernel while the model is still far off."""
    has_sparse_prior: bool = True
    """False while the expression is too rough for the sparse prior to choose among gestures."""
    reuses_information: bool = False
    """The information matrix is half a step's cost, and hardly changes at the very end."""


MIDDLE_MODES = 130

START = (
    Step(vertex_share=0.0, identity_modes=30, has_sparse_prior=False),
    Step(vertex_share=0.2, identity_modes=30, least_noise_mm=3.0, has_sparse_prior=False),
    Step(vertex_share=0.2, identity_modes=50, least_noise_mm=2.0, has_sparse_prior=False),
    Step(vertex_share=0.3, identity_modes=80, least_noise_mm=1.3, has_sparse_prior=False),
)
COARSE_END = (
    Step(vertex_share=0.5, identity_modes=MIDDLE_MODES, least_noise_mm=0.8),
    Step(vertex_share=0.5, identity_modes=MIDDLE_MODES, least_noise_mm=0.55),
)
ROUGH = (
    Step(vertex_share=0.0, identity_modes=30, has_sparse_prior=False),
    Step(vertex_share=0.12, identity_modes=30, least_noise_mm=3.0, has_sparse_prior=False),
    Step(vertex_share=0.15, identity_modes=50, least_noise_mm=2.0, has_sparse_prior=False),
    Step(vertex_share=0.2, identity_modes=60, least_noise_mm=1.3, has_sparse_prior=False),
    Step(vertex_share=0.35, identity_modes=100, least_noise_mm=0.7),
)
"""The whole of a registration's fit."""

JAW_TRIAL = tuple(step._replace(identity_modes=80) for step in START[1:])
MIDDLE = (
    Step(vertex_share=0.5, identity_modes=MIDDLE_MODES, least_noise_mm=1.3, has_sparse_prior=False),
    Step(vertex_share=0.5, identity_modes=MIDDLE_MODES, least_noise_mm=0.8),
)
LIDS_TRIAL = (
    Step(vertex_share=0.6, identity_modes=MIDDLE_MODES, least_noise_mm=0.55),
    Step(vertex_share=0.6, identity_modes=250, least_noise_mm=0.4),
    Step(vertex_share=0.6, identity_modes=250, least_noise_mm=0.4, reuses_information=True),
)
FINE = (
    Step(vertex_share=0.6, identity_modes=None),
    Step(vertex_share=1.0, identity_modes=None),
    *2 * [Step(vertex_share=1.0, identity_modes=None, reuses_information=True)],
)
