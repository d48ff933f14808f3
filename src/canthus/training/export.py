"""Export trained networks to ONNX, with only the outputs that inference reads."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxscript  # noqa: F401  the exporter loads it late, and its absence should show before hours of training
import torch
from torch import Tensor, nn

from canthus.detection.graphs import FaceGraph, face_graph
from canthus.training.recipe import Recipe

OUTPUTS = {
    "finder": ("logit", "position_mm", "spread_mm", "directions"),
    "clean": ("landmarks",),
    "occlusion": ("landmarks", "visibility_logits", "log_variances", "skin_logits"),
}


class _Selected(nn.Module):
    def __init__(self, network: nn.Module, outputs: tuple[str, ...]) -> None:
        super().__init__()
        self.network, self.outputs = network, outputs

    def forward(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        result = self.network(*inputs)
        return tuple(getattr(result, name) for name in self.outputs)


def _example_inputs(name: str, recipe: Recipe) -> dict[str, Tensor]:
    if name == "finder":
        return {"maps": torch.zeros(64, 2 * recipe.patches.rings * recipe.patches.sectors)}
    cloud = np.random.default_rng(0).uniform(-0.5, 0.5, (1000, 3)) * recipe.graphs.crop_radius_mm
    graph = face_graph(cloud, recipe.graphs) or ()
    return dict(zip(FaceGraph._fields, map(torch.as_tensor, graph), strict=True))


def export_network(name: str, network: nn.Module, recipe: Recipe, path: Path) -> None:
    inputs = _example_inputs(name, recipe)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter warns of deprecations in its own internals
        program = torch.onnx.export(
            _Selected(network, OUTPUTS[name]).cpu().eval(),
            (tuple(inputs.values()),),
            input_names=list(inputs),
            output_names=OUTPUTS[name],
            dynamic_shapes=(tuple({0: torch.export.Dim.DYNAMIC} for _ in inputs),),
            opset_version=18,
            verbose=False,
        )
    if program is None:
        raise RuntimeError("PyTorch's exporter returned no program")
    model = program.model_proto
    # The exporter notes source paths on every node, which would leak the trainer's folders.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output):
        del part.metadata_props[:]
    onnx.save(model, path)
