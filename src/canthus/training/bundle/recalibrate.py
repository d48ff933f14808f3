"""Fit the calibration of a bundle that is otherwise finished, as its last step or on its own."""

import shutil
from pathlib import Path

import msgspec

from canthus.model.loading import FACE_MODEL, FILES, load_bundle
from canthus.system.files import replacing
from canthus.system.version import __version__
from canthus.training.bundle.manifest import write_manifest
from canthus.training.calibrate.run import Calibrating


def recalibrate(calibrating: Calibrating, destination: Path, command: str) -> list[str]:
    """Write the bundle with its new calibration to the new folder `destination`, and return the stages not fitted."""
    start, (calibration, inherited) = load_bundle(calibrating.bundle_folder), calibrating.run()
    provenance = start.manifest.provenance | {
        "calibration": {
            "canthus_version": __version__,
            "command": command,
            "recipe": msgspec.to_builtins(calibrating.recipe),
            "seed": calibrating.seed,
            "heads_sha256": [model.digest for model in calibrating.heads],
            "inherited": inherited,
        }
    }
    with replacing(destination) as folder:
        folder.mkdir()
        for name in FILES:
            shutil.copyfile(calibrating.bundle_folder / name, folder / name)
        if start.manifest.format_version == 1:
            start.face_model.save(folder / FACE_MODEL)
        write_manifest(folder, start.manifest, calibration=calibration, provenance=provenance)
    return inherited
