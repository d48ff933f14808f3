"""Remember what checking a labelled scan found, so that a resumed run need not read it again."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from canthus.datasets.labelled import LabelledFile, LabelledScan, read_labelled
from canthus.io.companions import files_of
from canthus.model.loading import load_bundle
from canthus.system.files import change_stamps, make_folder, write_all
from canthus.system.version import source_sha256


class _Checked(Struct):
    upright_from_scan: list[list[float]]
    five_mm: list[list[float]]
    labels_mm: dict[str, list[float]]
    vertex_count: int
    surface_sha256: str


def _record_path(entry: LabelledFile, needs_five: bool, folder: Path) -> Path:
    """It changes with the scan's files, its labels, the model or the package."""
    files = [*files_of(entry.scan), *([entry.labels] if isinstance(entry.labels, Path) else [])]
    key = (entry.scan.resolve(), entry.labels, change_stamps(files), needs_five, load_bundle().sha256, source_sha256())
    return folder / f"{hashlib.sha256(os.fsencode(repr(key))).hexdigest()[:32]}.json"


def read_labelled_once(entry: LabelledFile, needs_five: bool, folder: Path | None) -> LabelledScan:
    """Read as `read_labelled` does, from the folder's record if it has a sound one. A failure leaves none."""
    if folder is None:
        return read_labelled(entry, needs_five)
    path = _record_path(entry, needs_five, folder)
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode(path.read_bytes(), type=_Checked)
        return LabelledScan(
            entry=entry,
            upright_from_scan=np.array(known.upright_from_scan),
            five_mm=np.array(known.five_mm),
            labels_mm={name: np.array(label_mm) for name, label_mm in known.labels_mm.items()},
            vertex_count=known.vertex_count,
            surface_sha256=known.surface_sha256,
        )
    scan = read_labelled(entry, needs_five)
    checked = _Checked(
        upright_from_scan=scan.upright_from_scan.tolist(),
        five_mm=scan.five_mm.tolist(),
        labels_mm={name: label_mm.tolist() for name, label_mm in scan.labels_mm.items()},
        vertex_count=scan.vertex_count,
        surface_sha256=scan.surface_sha256,
    )
    make_folder(folder)
    write_all({path: msgspec.json.encode(checked)})
    return scan
