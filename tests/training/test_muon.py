from copy import deepcopy

import pytest
import torch

from canthus.training.loop.muon import Muon


@pytest.mark.parametrize("shape", [(24, 48), (48, 24)])
def test_it_takes_pytorchs_steps_and_resumes_from_its_state(shape):
    start, first, *gradients = torch.randn(5, *shape, generator=torch.Generator().manual_seed(0))
    theirs = start.clone()
    reference = torch.optim.Muon([theirs], lr=0.01, weight_decay=0.3, adjust_lr_fn="match_rms_adamw")
    theirs.grad = first
    reference.step()
    before, ours = theirs.clone(), theirs.clone()
    optimiser = Muon([ours], weight_decay=0)
    optimiser.load_state_dict(deepcopy(reference.state_dict()))
    for gradient in gradients:
        ours.grad = theirs.grad = gradient
        optimiser.step()
        reference.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - before).norm()
