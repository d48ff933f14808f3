"""How to read and locate a scan, as one value that a command can build and a batch can send to its workers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from canthus.api.locate import locate
from canthus.api.scheme import Scheme
from canthus.api.search import Search
from canthus.corrections.identity import scan_sha256
from canthus.detection.face import Face
from canthus.detection.locate import Method
from canthus.detection.scale import KnownDistance
from canthus.io.companions import files_of
from canthus.io.read import read
from canthus.landmarks import FIVE
from canthus.model.loading import Bundle
from canthus.model.runtime import Device
from canthus.scan import Scan
from canthus.units import Units


@dataclass(frozen=True)
class LocateOptions:
    """See `canthus.read` and `canthus.locate`."""

    units: Units = "auto"
    method: Method = "fit"
    face: int | None = None
    known_distance: tuple[str, str, float] | None = None
    series: int | None = None
    intrinsics: Path | tuple[float, float, float, float] | None = None
    depth_scale_mm: float | None = None
    model: Path | None = None
    device: Device = "cpu"
    skin_level: float | None = None
    scheme: Scheme | None = None
    corrections: Path | None = field(default=None, repr=False)  # a batch's fingerprint holds the repr

    @property
    def _read_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("series", "intrinsics", "depth_scale_mm", "skin_level")}

    @property
    def scheme_names(self) -> tuple[str, ...]:
        return self.scheme.names if self.scheme else ()

    def names(self, bundle: Bundle) -> tuple[str, ...]:
        """Return the landmarks that every scan is given."""
        ours = FIVE if self.method == "paper" else bundle.face_model.landmark_names
        return tuple(dict.fromkeys([*ours, *self.scheme_names]))

    def read(self, path: Path) -> Scan:
        return read(path, **self._read_options)

    def scan_sha256(self, path: Path) -> str | None:
        return scan_sha256(path, self._read_options, self.face)

    def search(self, bundle: Bundle) -> Search:
        known = KnownDistance(*self.known_distance) if self.known_distance else None
        return Search(bundle, self.units, self.method, self.face, known, self.scheme.points if self.scheme else None)

    def locate(self, scan: Scan, bundle: Bundle) -> Face:
        return locate(
            scan,
            self.units,
            method=self.method,
            face=self.face,
            known_distance=self.known_distance,
            scheme=self.scheme,
            corrections=self.corrections,
            model=bundle,
        )

    def files_of(self, path: Path) -> list[Path]:
        return files_of(path, self.intrinsics)
