"""Which scans a list of files and folders means."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from canthus.batch.tables import is_our_table
from canthus.io.read import DICOM, FORMATS, format_of, suffix_of
from canthus.report.picture import is_our_picture
from canthus.system.extras import needing

RESULTS_MARKER = ".canthus-results"
_PAPERWORK = ("readme", "license", "licence", "notes")


def _is_scan(path: Path, has_intrinsics: bool) -> bool:
    """Pictures and textures lie beside scans, so an image counts only if it has intrinsics and is not ours."""
    entry = FORMATS.get(suffix_of(path))
    if entry and "intrinsics" in entry.options:
        return (has_intrinsics or path.with_suffix(".json").exists()) and not is_our_picture(path)
    return path.stem.lower() not in _PAPERWORK and format_of(path) is not None and not is_our_table(path)


def _scans_under(folder: Path, has_intrinsics: bool) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if RESULTS_MARKER in names:
            folders.clear()
            continue
        has_dicom = False
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            try:
                if path.is_file() and format_of(path) is DICOM:
                    has_dicom = True
                elif path.is_file() and _is_scan(path, has_intrinsics):
                    yield path
            except OSError:
                yield path  # its row will say why it cannot be read
        if has_dicom:
            yield Path(parent)
        if "DICOMDIR" in names:
            folders.clear()


def discover(sources: Sequence[Path], has_intrinsics: bool = False) -> list[Path]:
    """Each file as it is, and the scans in and below each folder. A folder of DICOM files is one scan."""
    found = [
        scan for source in sources for scan in (_scans_under(source, has_intrinsics) if source.is_dir() else [source])
    ]
    return list({path.resolve(): path for path in found}.values())


def is_one_dicom_study(scans: Sequence[Path]) -> bool:
    """Whether these are folders of one visit's series, as scanners export them, and so one scan with a choice."""
    if not all(scan.is_dir() for scan in scans):
        return False
    if len(scans) == 1:
        return True
    with needing("volumes", f"{scans[0]}: reading DICOM"):
        from canthus.io.volumes.dicom import study_of

    studies = {study_of(scan) for scan in scans}
    return len(studies) == 1 and None not in studies
