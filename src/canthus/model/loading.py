"""A model bundle: a folder with three ONNX networks, the face model, and a manifest that vouches for them."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from canthus.errors import BundleError, CanthusError, one_line
from canthus.model.calibration import Calibration
from canthus.model.face_model import FaceModel
from canthus.model.radii import RadiusModel
from canthus.model.runtime import Device, Network, prepare_device
from canthus.model.settings import FusionSettings, GraphSettings, PatchSettings

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
FACE_MODEL = "face_model.npz"
FILES = ("finder.onnx", "clean.onnx", "occlusion.onnx", FACE_MODEL)
SHIPPED_BUNDLE = Path(__file__).with_name("weights")
_EARLIER_CALIBRATION = Path(__file__).with_name("calibration_of_formats_1_and_2.json")


class Manifest(Struct, frozen=True):
    format_version: int
    sha256: dict[str, str]
    patches: PatchSettings
    graphs: GraphSettings
    fusion: FusionSettings
    radii: RadiusModel
    calibration: Calibration
    provenance: dict[str, Any]
    """The package version, command, recipe, seed and data that made the bundle."""


class _Versioned(Struct):
    format_version: int


@dataclass(frozen=True, eq=False)
class Bundle:
    manifest: Manifest
    sha256: str
    """Of the manifest, and so of everything in the bundle."""
    finder: Network
    clean: Network
    occlusion: Network
    face_model: FaceModel

    @property
    def calibration(self) -> Calibration:
        return self.manifest.calibration


def load_bundle(folder: str | os.PathLike[str] | None = None, device: Device = "cpu") -> Bundle:
    """Open and verify a bundle; by default the one shipped in the package. `device` runs its networks."""
    prepare_device(device)
    return _shipped_bundle(device) if folder is None else _open(Path(folder), device)


@cache
def _shipped_bundle(device: Device) -> Bundle:
    return _open(SHIPPED_BUNDLE, device)


def _open(folder: Path, device: Device) -> Bundle:
    path = folder / MANIFEST
    try:
        text = path.read_bytes()
        if (version := msgspec.json.decode(text, type=_Versioned).format_version) not in (1, 2, FORMAT_VERSION):
            raise BundleError(f"{path}: bundle format {version} is unknown to this canthus; upgrade it")
        fields = msgspec.json.decode(text)
        if version < FORMAT_VERSION:
            fields["calibration"] = msgspec.json.decode(_EARLIER_CALIBRATION.read_bytes())
        manifest = msgspec.convert(fields, Manifest)
        parts: list[Any] = []
        for name in FILES:
            path = folder / name
            data = path.read_bytes()
            if hashlib.sha256(data).hexdigest() != manifest.sha256.get(name):
                raise BundleError(f"{path}: damaged model bundle: the file does not match its hash in {MANIFEST}")
            parts.append(FaceModel.from_bytes(data, version) if name == FACE_MODEL else Network(data, device))
    except CanthusError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise BundleError(f"{path}: missing or damaged model bundle: {one_line(error)}") from error
    return Bundle(manifest, hashlib.sha256(text).hexdigest(), *parts)
