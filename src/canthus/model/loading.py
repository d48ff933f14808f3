"""A model bundle: a folder with three ONNX networks, the face model, and a manifest that vouches for them."""

import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache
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
from canthus.system.files import change_stamps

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
    """A loaded model: the networks, the face model, and the manifest with their settings and calibration."""

    manifest: Manifest
    sha256: str
    """The hash of the manifest, and so of everything in the bundle."""
    finder: Network
    clean: Network
    occlusion: Network
    face_model: FaceModel
    folder: Path
    device: Device

    @property
    def calibration(self) -> Calibration:
        return self.manifest.calibration


def load_bundle(folder: str | os.PathLike[str] | None = None, device: Device = "cpu") -> Bundle:
    """Open and verify a model bundle. The last few are kept, and are read again only if their files change.

    Args:
        folder: The bundle's. By default it is the one that ships in the package.
        device: Where its networks run: "cpu" or "cuda".

    Returns:
        The bundle, for any function's `model`.

    Raises:
        BundleError: It is missing, damaged or from a newer canthus.

    Examples:
        >>> face = canthus.locate("face.ply", model=canthus.load_bundle())
    """
    prepare_device(device)
    folder = SHIPPED_BUNDLE if folder is None else Path(folder)
    stamps = change_stamps(folder / name for name in (MANIFEST, *FILES))
    return _open(folder.absolute(), device, tuple(stamps))


@lru_cache(maxsize=3)
def _open(folder: Path, device: Device, _stamps: object) -> Bundle:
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
    finder, clean, occlusion, face_model = parts
    sha256 = hashlib.sha256(text).hexdigest()
    return Bundle(manifest, sha256, finder, clean, occlusion, face_model, folder, device)
