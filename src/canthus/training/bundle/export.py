"""Export trained networks to ONNX, with only the outputs that inference reads, and load such exports back."""

import logging
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxscript  # noqa: F401  the exporter loads it late, and its absence should show before hours of training
import torch
from torch import Tensor, nn

from canthus.detection.experts.graphs import face_graph
from canthus.errors import BundleError, one_line
from canthus.geometry.arrays import Floats
from canthus.training.recipe import Recipe

OUTPUTS = {
    "finder": ("logit", "position_mm", "sigma_mm", "directions"),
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


class _Patches(NamedTuple):
    maps: Floats


def export_for_bundle(name: str, network: nn.Module, recipe: Recipe, path: Path) -> None:
    maps = np.zeros((64, 2 * recipe.patches.rings * recipe.patches.sectors), np.float32)
    cloud = np.random.default_rng(0).uniform(-0.5, 0.5, (1000, 3)) * recipe.graphs.crop_radius_mm
    example = _Patches(maps) if name == "finder" else face_graph(cloud, recipe.graphs)
    export_network(network, example, OUTPUTS[name], path)


def export_network(network: nn.Module, example: Any, outputs: tuple[str, ...], path: Path) -> None:
    """Export it to ONNX. `example` is a named tuple of the inputs, whose first axes may then have any length."""
    inputs = {name: torch.as_tensor(array) for name, array in example._asdict().items()}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the exporter warns of deprecations in its own internals
        program = torch.onnx.export(
            _Selected(network, outputs).cpu().eval(),
            (tuple(inputs.values()),),
            input_names=list(inputs),
            output_names=outputs,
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


def load_exported(network: nn.Module, path: Path) -> None:
    """Give the network the weights of its export, since a bundle holds no checkpoint."""
    graph = onnx.load(path).graph
    stored = {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    weights = {name.removeprefix("network."): value for name, value in stored.items() if name.startswith("network.")}
    # A layer on inputs of three axes is exported as a product with its weight, unnamed and transposed, plus its bias.
    factors = {node.output[0]: node.input[1] for node in graph.node if node.op_type == "MatMul"}
    for product, bias in (node.input for node in graph.node if node.op_type == "Add"):
        if bias.endswith(".bias") and factors.get(product) in stored:
            weights[bias.removeprefix("network.").removesuffix("bias") + "weight"] = stored[factors[product]].T
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise BundleError(f"{path}: does not match the recipe in its manifest: {one_line(error)}") from error
