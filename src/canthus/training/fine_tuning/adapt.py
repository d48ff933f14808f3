"""Turn a fine-tuning into a bundle that reports the laboratory's landmarks, and test it."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs
from numpy.random import Generator
from torch import nn

from canthus.datasets.corpus import Split
from canthus.datasets.protocol import nearly_upright
from canthus.detection.detect import Detection
from canthus.detection.placing.place import Placed
from canthus.geometry.arrays import Floats
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, move
from canthus.model.face_model import FaceModel
from canthus.model.loading import FACE_MODEL, Bundle
from canthus.model.radii import RadiusModel
from canthus.synthetic.seeds import Stream
from canthus.synthetic.surface import sample_skin
from canthus.system.files import replacing
from canthus.system.version import __version__
from canthus.training.bundle.export import export_for_bundle
from canthus.training.bundle.manifest import Trial, placed_on, trials_of, tune_fusion, write_manifest
from canthus.training.calibrate.radii import COVERAGE
from canthus.training.fine_tuning.landmark_transfer import places_on_mean, with_landmarks
from canthus.training.fine_tuning.run import FineTuning

_FEWEST_SCANS_FOR_GATE = 20  # on fewer, the search would follow noise, and the starting bundle's gate stays

Labels = Mapping[str, Floats]


class Score(NamedTuple):
    """One landmark's error on the test split's whole scans."""

    scans: int
    mean_error_mm: float
    within_radius: int


def _chosen(tuning: FineTuning, split: Split) -> Iterator[tuple[int, Generator]]:
    count = len(tuning.corpus.scans[split])
    for index in Stream.VALIDATION.rng(tuning.recipe.seed).permutation(count)[: tuning.settings.fitted_scans].tolist():
        yield index, Stream.VALIDATION.rng(tuning.recipe.seed, list(Split).index(split) + 1, index)


def _trials(tuning: FineTuning, split: Split, *, damaged: bool) -> Iterator[tuple[Trial, Labels]]:
    """Each scan as it is, and if asked, with losses and faults too."""
    for index, rng in _chosen(tuning, split):
        face, labels_mm = tuning.corpus.sitter(split, index), tuning.corpus.scans[split][index].labels_mm
        yield Trial(face, sample_skin(face, rng, 1.2).points, nearly_upright(face, rng), False), labels_mm
        if damaged:
            yield from ((trial, labels_mm) for trial in trials_of(face, rng))


def _detections(
    tuning: FineTuning, bundle: Bundle, split: Split, damaged: bool
) -> Iterator[tuple[Detection, Placed, Labels]]:
    """Detect each scan's face, and put its labels in the detection's own frame."""
    for trial, labels_mm in _trials(tuning, split, damaged=damaged):
        if outcome := placed_on(trial, bundle):
            upright_from_cloud = outcome[0].experts.upright_from_cloud
            yield *outcome, {name: move(upright_from_cloud, at_mm) for name, at_mm in labels_mm.items()}


def adapted_face_model(tuning: FineTuning) -> FaceModel:
    """It needs no training, so a landmark that cannot be learnt is refused before any."""
    model, fits = tuning.base.face_model, _detections(tuning, tuning.base, Split.TRAIN, damaged=False)
    return with_landmarks(model, places_on_mean(model, ((found.fit.vertices, labels) for found, _, labels in fits)))


def _errors_and_radii(tuning: FineTuning, bundle: Bundle, *splits: Split, damaged: bool) -> dict[str, Floats]:
    """Return (detections, 2) millimetres for each labelled landmark."""
    rows: dict[str, list[tuple[float, float]]] = {}
    for split in splits:
        for _, placed, labels_mm in _detections(tuning, bundle, split, damaged):
            radii_mm = bundle.manifest.radii.radii95_mm(placed.signs)
            for name, at_mm, radius_mm in zip(
                bundle.face_model.landmark_names, placed.landmarks_mm, radii_mm, strict=True
            ):
                if name in labels_mm:
                    rows.setdefault(name, []).append((float(lengths(at_mm - labels_mm[name])), radius_mm))
    return {name: np.array(pairs) for name, pairs in rows.items()}


def _inherited_radii(base: Bundle, model: FaceModel) -> RadiusModel:
    """A new landmark starts with the radius of the nearest old one."""
    old_mm = base.face_model.mean_landmarks
    return base.manifest.radii.like(
        [*range(len(old_mm)), *Cloud(old_mm).nearest(model.mean_landmarks[len(old_mm) :])[1]]
    )


def _widened_radii(tuning: FineTuning, bundle: Bundle) -> RadiusModel:
    """Wide enough for the laboratory's labels. A few scans are no ground for narrowing one."""
    measured = _errors_and_radii(tuning, bundle, Split.TRAIN, Split.VALIDATION, damaged=True)
    quantiles = [
        np.quantile(np.divide(*measured[name].T), COVERAGE, method="higher") if name in measured else 1.0
        for name in bundle.face_model.landmark_names
    ]
    radii, factors = bundle.manifest.radii, np.maximum(quantiles, 1)
    definitions_mm = radii.definitions_mm and (factors * radii.definitions_mm).tolist()
    return structs.replace(
        radii, intercepts=(radii.intercepts + np.log(factors)).tolist(), definitions_mm=definitions_mm
    )


def adapt(
    tuning: FineTuning, networks: Mapping[str, nn.Module], face_model: FaceModel, destination: Path, command: str
) -> dict[str, Score]:
    """Write the bundle to the new folder `destination`. It holds no scan, and no subject's name."""
    provenance = {
        "canthus_version": __version__,
        "command": command,
        "recipe": tuning.recipe,
        "started_from_sha256": tuning.base.sha256,
        "data": {"description": tuning.corpus.description, "sha256": tuning.corpus.digest},
    }
    with replacing(destination) as folder:
        folder.mkdir()
        shutil.copyfile(tuning.start / "finder.onnx", folder / "finder.onnx")
        for name, network in networks.items():
            export_for_bundle(name, network, tuning.recipe, folder / f"{name}.onnx")
        face_model.save(folder / FACE_MODEL)
        radii = _inherited_radii(tuning.base, face_model)
        bundle = write_manifest(folder, tuning.base.manifest, radii=radii, provenance=provenance)
        if len(tuning.corpus.scans[Split.VALIDATION]) >= _FEWEST_SCANS_FOR_GATE:
            trials = (trial for trial, _ in _trials(tuning, Split.VALIDATION, damaged=True))
            bundle = write_manifest(folder, bundle.manifest, fusion=tune_fusion(bundle, trials))
        bundle = write_manifest(folder, bundle.manifest, radii=_widened_radii(tuning, bundle))
    tested = _errors_and_radii(tuning, bundle, Split.TEST, damaged=False)
    return {
        name: Score(len(pairs), float(pairs[:, 0].mean()), int(np.less_equal(*pairs.T).sum()))
        for name, pairs in tested.items()
    }
