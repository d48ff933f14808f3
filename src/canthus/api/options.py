"""How to read and locate a scan, as one value that a command can build and a batch can send to its workers."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from canthus.api.locate import locate
from canthus.api.read import ReadOptions, read
from canthus.api.scheme import Scheme
from canthus.api.search import Search
from canthus.corrections.identity import scan_sha256, sha256_in_memory
from canthus.detection.face import Face
from canthus.detection.locate import Method
from canthus.detection.scale import KnownDistance
from canthus.io.companions import files_of
from canthus.io.objects import as_intrinsics
from canthus.landmarks import FIVE
from canthus.model.loading import Bundle, load_bundle
from canthus.model.runtime import Device
from canthus.scan import Scan
from canthus.system.files import change_stamps
from canthus.units import Units

BatchScan = Path | Scan
"""One scan of a batch: its file, or itself if it came in memory."""


def name_of(scan: BatchScan) -> str:
    return scan.name if isinstance(scan, Scan) else str(scan)


@dataclass(frozen=True)
class LocateOptions:
    """The arguments of `canthus.read` and `canthus.locate`."""

    units: Units = "auto"
    method: Method = "fit"
    face: int | None = None
    known_distance: tuple[str, str, float] | None = None
    series: int | None = None
    intrinsics: Any = None
    depth_scale_mm: float | None = None
    model: Path | None = None
    device: Device = "cpu"
    skin_level: float | None = None
    scheme: Scheme | None = None
    corrections: Path | None = field(default=None, repr=False)  # a batch's fingerprint holds the repr

    def __post_init__(self) -> None:
        object.__setattr__(self, "intrinsics", as_intrinsics(self.intrinsics))

    @property
    def bundle(self) -> Bundle:
        return load_bundle(self.model, self.device)

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(
            series=self.series,
            intrinsics=self.intrinsics,
            depth_scale_mm=self.depth_scale_mm,
            skin_level=self.skin_level,
        )

    @property
    def scheme_names(self) -> tuple[str, ...]:
        return self.scheme.names if self.scheme else ()

    @property
    def landmark_names(self) -> tuple[str, ...]:
        """The landmarks that every scan is given."""
        ours = FIVE if self.method == "paper" else self.bundle.face_model.landmark_names
        return tuple(dict.fromkeys([*ours, *self.scheme_names]))

    def read(self, scan: BatchScan) -> Scan:
        return read(scan, **self.read_options)

    def search(self) -> Search:
        known = KnownDistance(*self.known_distance) if self.known_distance else None
        return Search(
            self.bundle, self.units, self.method, self.face, known, self.scheme.points if self.scheme else None
        )

    def locate(self, scan: Scan) -> Face:
        return locate(
            scan,
            self.units,
            method=self.method,
            face=self.face,
            known_distance=self.known_distance,
            scheme=self.scheme,
            corrections=self.corrections,
            model=self.bundle,
        )

    def scan_sha256(self, scan: BatchScan) -> str | None:
        """Return the hash by which the scan's correction is found, or None if it cannot be read."""
        if isinstance(scan, Scan):
            return sha256_in_memory(scan, self.face)
        return scan_sha256(scan, self.read_options, self.face)

    def stamps_of(self, scan: BatchScan) -> object:
        """Return what shows, without reading its files, that the scan has changed."""
        if isinstance(scan, Scan):
            return self.scan_sha256(scan), scan.mm_per_unit, scan.space, scan.kind, scan.skin_level
        return change_stamps(self.files_of(scan))

    def files_of(self, path: Path) -> list[Path]:
        return files_of(path, self.intrinsics)

    def input_files(self, scans: Iterable[BatchScan]) -> tuple[Path, ...]:
        """Return the files of these scans and of the scheme, which no output may replace."""
        own = (scan.input_files if isinstance(scan, Scan) else (scan, *self.files_of(scan)) for scan in scans)
        files = [*(file.absolute() for some in own for file in some), *(self.scheme.input_files if self.scheme else ())]
        return tuple(dict.fromkeys(files))
