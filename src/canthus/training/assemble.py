"""Turn a run's trained networks into a bundle: export, learn the face model, tune on validation heads."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from torch import nn

from canthus.arrays import Floats
from canthus.datasets.people import draw_sitter
from canthus.datasets.protocol import LOSSES, face_with_loss
from canthus.datasets.scenes import damaged_scan
from canthus.detection.bundle import (
    FACE_MODEL,
    FILES,
    FORMAT_VERSION,
    MANIFEST,
    Bundle,
    Manifest,
    load_bundle,
)
from canthus.detection.detect import examine
from canthus.detection.experts import run_experts
from canthus.detection.finder import Candidate
from canthus.detection.fusion import FusionSettings, Predictions
from canthus.detection.radii import RadiusModel
from canthus.files import replacing
from canthus.geometry.rigid import lengths, move
from canthus.training.export import export_network
from canthus.training.face_model import learn_face_model
from canthus.training.run import Run
from canthus.training.samples import nearly_upright
from canthus.training.seeds import Stream
from canthus.training.tuning import CLOSED_GATE, calibrate_radii, search_fusion
from canthus.version import __version__

Advance = Callable[[], object]


def validation_steps(run: Run) -> int:
    """How many times `assemble` calls `advance`."""
    return 2 * run.recipe.validation.heads


def assemble(run: Run, networks: Mapping[str, nn.Module], destination: Path, command: str, advance: Advance) -> None:
    """Write a complete bundle to the new folder `destination`."""
    recipe = run.recipe
    with replacing(destination) as folder:
        folder.mkdir()
        for name, network in networks.items():
            export_network(name, network, recipe, folder / f"{name}.onnx")
        learn_face_model(run.heads[0], recipe.face_model, Stream.FACE_MODEL.rng(recipe.seed)).save(folder / FACE_MODEL)
        provenance = {
            "canthus_version": __version__,
            "command": command,
            "recipe": recipe,
            "heads_sha256": [model.digest for model in run.heads],
        }
        hashes = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in FILES}
        manifest = Manifest(
            FORMAT_VERSION, hashes, recipe.patches, recipe.graphs, CLOSED_GATE, RadiusModel([], []), provenance
        )
        _write_manifest(manifest, folder)
        bundle = load_bundle(folder)
        manifest = msgspec.structs.replace(manifest, fusion=_tune_fusion(run, bundle, advance))
        radii = _tune_radii(run, replace(bundle, manifest=manifest), advance)
        _write_manifest(msgspec.structs.replace(manifest, radii=radii), folder)


def _write_manifest(manifest: Manifest, folder: Path) -> None:
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def _validation_scans(run: Run, advance: Advance) -> Iterator[tuple[Floats, Floats, Floats, bool]]:
    """Points, a pose such as the finder gives, the true landmarks, and whether surface was lost."""
    for index in range(run.recipe.validation.heads):
        rng = Stream.VALIDATION.rng(run.recipe.seed, index)
        head = draw_sitter(run.heads[0], rng)
        for loss in LOSSES:
            yield face_with_loss(head, rng, loss).points, nearly_upright(head, rng), head.landmarks, loss > 0
        yield damaged_scan(head, rng, 1.5, 150).points, nearly_upright(head, rng), head.landmarks, True
        advance()


def _tune_fusion(run: Run, bundle: Bundle, advance: Advance) -> FusionSettings:
    rows = []
    for points_mm, pose, landmarks_mm, is_occluded in _validation_scans(run, advance):
        if experts := run_experts(points_mm, pose, bundle):
            rows.append((*experts.predictions, move(experts.upright_from_cloud, landmarks_mm[:5]), is_occluded))
    *predictions, truth_mm, occluded = map(np.array, zip(*rows, strict=True))
    return search_fusion(Predictions(*predictions), truth_mm, occluded)


def _tune_radii(run: Run, bundle: Bundle, advance: Advance) -> RadiusModel:
    rows = []
    for points_mm, pose, landmarks_mm, _ in _validation_scans(run, advance):
        if found := examine(points_mm, Candidate(pose, np.inf), bundle):
            errors_mm = lengths(found.landmarks_mm - move(found.experts.upright_from_cloud, landmarks_mm))
            rows.append((errors_mm, found.radius_features))
    errors, features = map(np.array, zip(*rows, strict=True))
    return calibrate_radii(errors, features, bundle.face_model.landmark_names)
