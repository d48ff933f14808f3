"""The paper's equations, against small cases worked out by hand."""

from math import e, exp, log

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from canthus.detection.experts.graphs import directed_groups, face_graph, umbrellas
from canthus.geometry.rigid import move, procrustes, random_pose
from canthus.model.settings import GraphSettings
from canthus.training.networks.backbone import Backbone, averaging, group_averaging
from canthus.training.networks.clean import CleanExpert, peak_coordinates, pool_around
from canthus.training.networks.occlusion import OcclusionExpert, OcclusionOutput, blend, soft_pool
from canthus.training.tasks import losses
from canthus.training.tasks.samples import Truth


def on_x_axis(values):
    return torch.tensor([[float(x), 0, 0] for x in values])


@pytest.fixture(scope="module")
def graph(cloud):
    return [torch.as_tensor(array) for array in face_graph(cloud, GraphSettings())]


def test_surf_triangles_of_a_flat_octagon(rng):
    angles = rng.permutation(8) * np.pi / 4 + 0.1
    spokes = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(8)])[None]
    triangles = umbrellas(np.array([[0.2, 0.1, 0.5]]), spokes, spokes[..., :2], np.array([[0, 0, 1.0]]))[0]
    assert_allclose(triangles[:, 3], 2 * np.cos(np.pi / 8) / 3, atol=1e-6)  # so each spans neighbours in azimuth
    assert_allclose(triangles[:, 4], 0, atol=1e-6)
    assert_allclose(triangles[:, 6:], np.tile([0, 0, 1, 0.5], (8, 1)), atol=1e-6)


def test_neighbours_are_grouped_by_direction():
    bearings = np.array([[[0, 0], [1, 0], [-1, 0.5], [0, -1]]])
    assert directed_groups(np.array([[7, 8, 9, 6]]), bearings).ravel().tolist() == [9, 8, 6, 9, 7, 7]


def test_graph_averages_and_their_gradient():
    links, features = torch.tensor([[0, 1], [1, 2], [2, 2]]), torch.tensor([[1.0], [3], [7]], requires_grad=True)
    averaged = averaging(links, features)(features)
    averaged.backward(torch.tensor([[1.0], [10], [100]]))
    assert averaged.ravel().tolist() == [2, 5, 7]
    assert features.grad.ravel().tolist() == [0.5, 5.5, 105]
    with torch.no_grad():
        assert averaging(links, features)(features).ravel().tolist() == [2, 5, 7]


def test_each_group_of_neighbours_serves_its_own_channels():
    neighbours = torch.tensor([[[1], [0]], [[0], [0]]])
    assert group_averaging(neighbours)(torch.tensor([[1.0, 2], [3, 4]])).tolist() == [[3, 2], [1, 2]]


def test_the_backbone_takes_13_channels_through_six_layers_of_96(graph):
    backbone = Backbone(96, 6)
    assert (backbone.embed.in_features, len(backbone.blocks)) == (13, 6)
    assert backbone(*graph).shape == (len(graph[0]), 96)


def test_equations_3_to_6_average_peaks_and_skip_their_shoulders():
    chain = torch.tensor([[[max(i - 1, 0), min(i + 1, 8)]] for i in range(9)])
    heat = torch.tensor([0.1, 1.0, 0.99, 0.3, 0.2, 0.5, 0.95, 0.4, 0.1])[:, None]
    assert peak_coordinates(heat, on_x_axis(range(9)), chain)[0, 0].item() == pytest.approx((e + 6) / (e + 1))


def test_equation_4_keeps_the_eight_highest_peaks():
    heat, isolated = torch.tensor([1.0] * 8 + [0.999])[:, None], torch.arange(9)[:, None, None]
    assert peak_coordinates(heat, on_x_axis([0] * 8 + [100]), isolated)[0, 0].item() == 0


def test_equation_7_pools_the_32_nearest_by_distance():
    points = on_x_axis([0.1] * 16 + [-0.2] * 16 + [0.21])
    token, offset = pool_around(torch.zeros(1, 3), points, torch.tensor([1.0] * 16 + [0] * 16 + [1000])[:, None])
    assert token.item() == pytest.approx(e / (e + 1))
    assert offset[0, 0].item() == pytest.approx((0.1 * e - 0.2) / (e + 1))


def test_equation_8_corrects_the_coarse_coordinate(graph):
    expert = CleanExpert(12, 1)
    torch.nn.init.zeros_(expert.refinement[-1].weight)
    with torch.no_grad():
        expert.refinement[-1].bias.zero_()
        before = expert(*graph)
        expert.refinement[-1].bias[0] = 1
        after = expert(*graph)
    assert_allclose(after.landmarks - before.landmarks, np.tile([0.03, 0, 0], (5, 1)), atol=1e-6)
    assert_allclose(before.landmarks, before.coarse + pool_around(before.coarse, graph[0], graph[0])[1], atol=1e-6)


def test_equation_9():
    soft, token = soft_pool(torch.tensor([[0.0], [log(3)]]), on_x_axis([0, 4]), torch.tensor([[8.0], [0]]))
    assert (soft[0, 0].item(), token.item()) == pytest.approx((3, 2))


def test_equation_11_never_drops_the_local_branch():
    blended = blend(on_x_axis([10, 10, 10]), on_x_axis([0, 0, 0]), torch.tensor([1, 0.5, 0.0]))
    assert blended[:, 0].tolist() == pytest.approx([10, 5, 0.5])


def test_the_occlusion_expert_blends_its_own_branches(graph):
    output = OcclusionExpert(12, 1, torch.zeros(5, 3))(*graph)
    weight = output.visibility_logits.sigmoid().clamp(min=0.05)[:, None]
    assert torch.allclose(output.landmarks, output.prior + weight * (output.local - output.prior), atol=1e-6)


def test_the_heteroscedastic_term_clips_its_log_variance():
    terms = losses.heteroscedastic(torch.tensor([0.01, 0.01, 0.01]), torch.tensor([-9.0, -1, 5]))
    assert terms.tolist() == pytest.approx([0.01 * exp(6) - 6, 0.01 * e - 1, 0.01 * exp(-2) + 2])


def test_adaptive_wing_in_both_branches():
    slope = 14 * 1.1 * 0.5**0.1 / (1 + 0.5**1.1)
    values = losses.adaptive_wing(torch.tensor([0.2, 0.0]), torch.tensor([0.0, 1.0]))
    assert values.tolist() == pytest.approx([14 * log(1 + 0.2**2.1), 14 * log(1 + 0.5**1.1) + 0.5 * slope])


def test_the_structural_term_counts_only_pairs_with_a_missing_landmark():
    true, predicted = on_x_axis([0, 1, 2, 3, 4]), on_x_axis([0, 1, 2, 3, 5])
    assert losses.structural(predicted, true, torch.zeros(5, dtype=bool)).item() == 0
    assert losses.structural(predicted, true, torch.arange(5) == 0).item() == pytest.approx((1 - 0.0025) / 4)


def test_differentiable_procrustes_matches_the_plain_one(rng):
    source, weights = rng.normal(size=(5, 3)), rng.uniform(0.1, 1, 5)
    target = source * [-1, 1, 1] + rng.normal(0, 0.1, (5, 3))
    rotation, translation = losses.weighted_procrustes(*map(torch.as_tensor, (source, target, weights)))
    assert_allclose(np.column_stack([rotation, translation]), procrustes(source, target, weights)[:3], atol=1e-9)


def test_the_siamese_term_discounts_a_landmark_called_invisible(rng):
    first = rng.normal(size=(5, 3))
    views = [torch.as_tensor(marks) for marks in (first, move(random_pose(rng, 1), first))]
    truths = tuple(Truth(marks, None, None, None) for marks in views)

    def coupling(error, logit):
        wrong, logits = views[0] + error * (torch.arange(5) == 0)[:, None], torch.tensor([logit, 9, 9, 9, 9.0])
        outputs = (OcclusionOutput(marks, logits, torch.zeros(5), *[None] * 4) for marks in (wrong, views[1]))
        return losses.procrustes_coupling(*outputs, truths).item()

    assert coupling(0, 9) == pytest.approx(0, abs=1e-9)
    assert 0 < coupling(0.3, -9) < 0.2 * coupling(0.3, 9)
