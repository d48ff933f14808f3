"""Which of a folder's files are scans. Whatever might be one, and is not taken, is listed with the reason."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from canthus.io.formats import DEPTH, DICOM, TEXT, format_of, suffix_of
from canthus.io.own_files import RESULTS_MARKER, is_our_picture, is_our_table
from canthus.system.extras import require_extra
from canthus.system.files import STAGING_PREFIX

_PAPERWORK_STEMS = ("readme", "license", "licence", "notes")
_SYSTEM_NAMES = (".ds_store", "thumbs.db", "desktop.ini", "__macosx", ".git", ".gitignore", ".gitattributes")
_TEXTURES_AND_DATA = (".mtl", ".jpg", ".jpeg", ".bmp", ".tga", ".webp", ".bin", ".raw", ".zraw", ".raw.gz")
_DOCUMENTS = (".md", ".pdf", ".html", ".docx", ".xlsx", ".xml", ".log", ".toml", ".yaml", ".yml", ".py", ".r")
_LANDMARKS_AND_TRANSFORMS = (".json", ".fcsv", ".pp", ".tps", ".tfm")
_NEVER_SCANS = (*_TEXTURES_AND_DATA, *_DOCUMENTS, *_LANDMARKS_AND_TRANSFORMS)


@dataclass
class Listing:
    scans: list[Path] = field(default_factory=list)
    """They include any that cannot even be opened, so that reading them says why."""
    passed_over: dict[Path, str] = field(default_factory=dict)
    _first_names: dict[str, Path] = field(default_factory=dict)

    def is_new(self, path: Path) -> bool:
        """Whether this is not a second name of something already seen. That also stops a loop of links."""
        first = self._first_names.setdefault(os.path.realpath(path), path)
        if first != path:
            self.passed_over[path] = f"it is the same as {first}"
        return first is path


def find_scans(sources: Sequence[Path], *, has_intrinsics: bool = False) -> Listing:
    """Each file as it is, and the scans in and below each folder. A folder of DICOM files is one scan."""
    listing = Listing()
    for source in dict.fromkeys(sources):
        if source.is_dir():
            _search(source, listing, has_intrinsics, is_under_dicomdir=False)
        elif listing.is_new(source):
            listing.scans.append(source)
    return listing


def _search(folder: Path, listing: Listing, has_intrinsics: bool, is_under_dicomdir: bool) -> None:
    if not listing.is_new(folder):
        return
    try:
        paths = [path for path in sorted(folder.iterdir()) if not _is_clutter(path)]
        if (folder / RESULTS_MARKER).exists():
            return
        subfolders = [path for path in paths if path.is_dir() and not path.name.startswith(".")]
    except OSError:
        listing.scans.append(folder)
        return
    has_dicom = False
    for path in sorted(set(paths) - set(subfolders)):
        try:
            if path.is_file() and not path.name.startswith(".") and format_of(path) is DICOM:
                has_dicom = True
            elif _is_scan(path, listing, has_intrinsics) and listing.is_new(path):
                listing.scans.append(path)
        except OSError:
            listing.scans.append(path)
    if has_dicom and not is_under_dicomdir:
        listing.scans.append(folder)
    for subfolder in subfolders:
        _search(subfolder, listing, has_intrinsics, is_under_dicomdir or (folder / "DICOMDIR") in paths)


def _is_clutter(path: Path) -> bool:
    return path.name.lower() in _SYSTEM_NAMES or path.name.startswith(("._", STAGING_PREFIX))


def _is_scan(path: Path, listing: Listing, has_intrinsics: bool) -> bool:
    """A file that is not taken, and yet might be a scan, is noted in the listing."""
    if path.name.lower().endswith(_NEVER_SCANS):
        return False
    if not path.exists():  # a broken link
        return True
    if path.name.startswith(".") or not path.is_file():
        listing.passed_over[path] = "it is hidden" if path.name.startswith(".") else "it is not an ordinary file"
        return False
    kind = format_of(path)
    if kind in (TEXT, None) and path.stem.lower() in _PAPERWORK_STEMS:
        return False
    if kind is None:
        listing.passed_over[path] = f"canthus does not read {suffix_of(path) or 'this kind of'} files"
        return False
    if kind is not DEPTH:
        return not is_our_table(path)
    # Textures lie beside scans, so an image counts only if it could be depth and has intrinsics.
    if is_our_picture(path):
        return False
    if has_intrinsics or path.with_suffix(".json").exists():
        return True
    if _is_deep_greyscale(path):
        listing.passed_over[path] = "it may be a depth image, but has no intrinsics"
    return False


def _is_deep_greyscale(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG", "TIFF"]) as image:
            return image.mode.startswith(("I", "F"))
    except (OSError, Image.DecompressionBombError):
        return False


def is_one_dicom_study(scans: Sequence[Path]) -> bool:
    """Whether these are folders of one visit's series, as scanners export them, and so one scan with a choice."""
    if not all(scan.is_dir() for scan in scans):
        return False
    if len(scans) == 1:
        return True
    with require_extra("volumes", f"{scans[0]}: reading DICOM"):
        from canthus.io.volumes.dicom import study_of

    studies = {study_of(scan) for scan in scans}
    return len(studies) == 1 and None not in studies
