"""Find anatomical landmarks on a 3D face in any pose, and register one scan to another with a verdict."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from canthus.errors import BundleError, CanthusError, InputError, NoFaceError, OutputError, UsageError
from canthus.version import __version__

if TYPE_CHECKING:
    from canthus.api import locate, register
    from canthus.detection.bundle import load_bundle
    from canthus.detection.face import Face
    from canthus.io.marks import read_landmarks
    from canthus.io.read import read
    from canthus.landmarks import Landmark, LandmarkSet
    from canthus.reference import Reference
    from canthus.registration.result import Registration
    from canthus.scan import Scan


__all__ = [
    "BundleError",
    "CanthusError",
    "Face",
    "InputError",
    "Landmark",
    "LandmarkSet",
    "NoFaceError",
    "OutputError",
    "Reference",
    "Registration",
    "Scan",
    "UsageError",
    "__version__",
    "load_bundle",
    "locate",
    "read",
    "read_landmarks",
    "register",
]

# Imported on first use, so that `canthus --help` loads nothing heavy.
_MODULES = {
    "Face": "detection.face",
    "Landmark": "landmarks",
    "LandmarkSet": "landmarks",
    "Reference": "reference",
    "Registration": "registration.result",
    "Scan": "scan",
    "load_bundle": "detection.bundle",
    "locate": "api",
    "read": "io.read",
    "read_landmarks": "io.marks",
    "register": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'canthus' has no attribute {name!r}")
    return getattr(import_module(f"canthus.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
