"""Muon (Jordan et al., 2024) in single precision."""

from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Muon):
    """PyTorch's own step works in bfloat16, which on a processor without it takes longer than the network does."""

    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw")

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (settings,) = self.param_groups
        for matrix in settings["params"]:
            if matrix.grad is None:
                continue
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - settings["momentum"])
            direction = _orthogonalised(matrix.grad.lerp(momentum, settings["momentum"]), settings)
            as_large_as_adamw = 0.2 * max(matrix.shape) ** 0.5
            matrix -= settings["lr"] * (settings["weight_decay"] * matrix + as_large_as_adamw * direction)


def _orthogonalised(matrix: Tensor, settings: dict[str, Any]) -> Tensor:
    """Newton-Schulz: an odd polynomial, applied again and again, takes each singular value to about 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T, settings).T
    linear, cubic, quintic = settings["ns_coefficients"]
    matrix = matrix / matrix.norm().clamp(min=settings["eps"])
    for _ in range(settings["ns_steps"]):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
