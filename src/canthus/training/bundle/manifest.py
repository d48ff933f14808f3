"""What making any bundle takes: its manifest, the scans that it is tuned on, and the tuning of its gate."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.random import Generator

from canthus.datasets.protocol import LOSSES, face_with_loss, nearly_upright
from canthus.detection.detect import Detection, examine
from canthus.detection.experts.fusion import Predictions
from canthus.detection.experts.predict import run_experts
from canthus.detection.finder.consensus import Candidate
from canthus.detection.placing.place import Placed, place_landmarks
from canthus.detection.placing.scanned_skin import ScannedSkin
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.model.loading import FILES, FORMAT_VERSION, MANIFEST, Bundle, Manifest, load_bundle
from canthus.model.settings import FusionSettings
from canthus.synthetic.scenes import damaged_scan
from canthus.synthetic.surface import Sitter
from canthus.training.bundle.gate import search_fusion


class Trial(NamedTuple):
    sitter: Sitter
    points_mm: Floats
    pose: Floats
    """Such as the finder gives."""
    is_occluded: bool


def trials_of(sitter: Sitter, rng: Generator) -> Iterator[Trial]:
    """The paper's three losses, and a scan with a scanner's faults."""
    for loss in LOSSES:
        yield Trial(sitter, face_with_loss(sitter, rng, loss).points, nearly_upright(sitter, rng), loss > 0)
    yield Trial(sitter, damaged_scan(sitter, rng, 1.5, 150).points, nearly_upright(sitter, rng), True)


def placed_on(trial: Trial, bundle: Bundle) -> tuple[Detection, Placed] | None:
    """What `locate` does once the finder has given a pose."""
    if (found := examine(trial.points_mm, Candidate(trial.pose, np.inf), bundle)) is None:
        return None
    skin = ScannedSkin(move(found.experts.upright_from_cloud, trial.points_mm))
    return found, place_landmarks(bundle.face_model, found, skin)


def write_manifest(folder: Path, manifest: Manifest, **changes: object) -> Bundle:
    """Write the manifest, with these changes and the hashes of the folder's files, and open the result."""
    hashes = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in FILES}
    manifest = msgspec.structs.replace(manifest, format_version=FORMAT_VERSION, sha256=hashes, **changes)
    (folder / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return load_bundle(folder)


def tune_fusion(bundle: Bundle, trials: Iterable[Trial]) -> FusionSettings:
    rows = []
    for sitter, points_mm, pose, is_occluded in trials:
        if experts := run_experts(points_mm, pose, bundle):
            rows.append((*experts.predictions, move(experts.upright_from_cloud, sitter.five), is_occluded))
    *predictions, truth_mm, occluded = map(np.array, zip(*rows, strict=True))
    return search_fusion(Predictions(*predictions), truth_mm, occluded)
