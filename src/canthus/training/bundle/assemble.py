"""Turn a run's trained networks into a bundle: export, learn the face model, tune on validation heads."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
from torch import nn

from canthus.geometry.rigid import lengths, move
from canthus.model.loading import FACE_MODEL, FORMAT_VERSION, Bundle, Manifest, load_bundle
from canthus.model.radii import RadiusModel
from canthus.synthetic.people.persons import Head, draw_sitter
from canthus.synthetic.seeds import Stream
from canthus.system.files import replacing
from canthus.system.version import __version__
from canthus.training.bundle.export import export_for_bundle
from canthus.training.bundle.face_model import learn_face_model
from canthus.training.bundle.gate import CLOSED_GATE
from canthus.training.bundle.manifest import Trial, placed_on, trials_of, tune_fusion, write_manifest
from canthus.training.bundle.run import Run
from canthus.training.calibrate.radii import calibrate_radii

Advance = Callable[[], object]


def validation_steps(run: Run) -> int:
    """How many times `assemble` calls `advance`."""
    return 2 * run.recipe.validation.heads


def assemble(run: Run, networks: Mapping[str, nn.Module], destination: Path, command: str, advance: Advance) -> None:
    """Write a bundle to the new folder `destination`. It has the shipped calibration, from which its own starts."""
    recipe = run.recipe
    with replacing(destination) as folder:
        folder.mkdir()
        for name, network in networks.items():
            export_for_bundle(name, network, recipe, folder / f"{name}.onnx")
        learn_face_model(run.heads[0], recipe.face_model, Stream.FACE_MODEL.rng(recipe.seed)).save(folder / FACE_MODEL)
        provenance = {
            "canthus_version": __version__,
            "command": command,
            "recipe": recipe,
            "heads_sha256": [model.digest for model in run.heads],
        }
        untuned = Manifest(
            FORMAT_VERSION,
            {},
            recipe.patches,
            recipe.graphs,
            CLOSED_GATE,
            RadiusModel([], []),
            load_bundle().calibration,
            provenance,
        )
        fusion = tune_fusion(write_manifest(folder, untuned), (trial for _, trial in _validation_trials(run, advance)))
        radii = _tune_radii(run, write_manifest(folder, untuned, fusion=fusion), advance)
        write_manifest(folder, untuned, fusion=fusion, radii=radii)


def _validation_trials(run: Run, advance: Advance) -> Iterator[tuple[Head, Trial]]:
    for index in range(run.recipe.validation.heads):
        rng = Stream.VALIDATION.rng(run.recipe.seed, index)
        head = draw_sitter(run.heads[0], rng)
        yield from ((head, trial) for trial in trials_of(head, rng))
        advance()


def _tune_radii(run: Run, bundle: Bundle, advance: Advance) -> RadiusModel:
    rows = []
    for head, trial in _validation_trials(run, advance):
        if outcome := placed_on(trial, bundle):
            found, placed = outcome
            errors_mm = lengths(placed.landmarks_mm - move(found.experts.upright_from_cloud, head.landmarks))
            rows.append((errors_mm, placed.signs.features))
    errors, features = map(np.array, zip(*rows, strict=True))
    return calibrate_radii(errors, features, bundle.face_model.landmark_names)
