"""A folder of scans, each with a landmark file of the same stem beside it."""

import re
from collections import defaultdict
from pathlib import Path
from unicodedata import normalize

from canthus.datasets.labelled import LabelledFile
from canthus.datasets.scan_corpus import ScanCorpus, read_corpus
from canthus.datasets.splits import SPLIT_NAMES, SPLITS_FILE, splits_of, stated_splits
from canthus.errors import InputError
from canthus.io import landmarks as marks
from canthus.io.formats import FORMATS, suffix_of

# Beside a scan, these are far more often its texture, notes or landmarks, or one slice of many.
_SCAN_SUFFIXES = FORMATS.keys() - {".png", ".tif", ".tiff", ".txt", ".csv", ".tsv", ".dcm", ".ima"}


def labelled_files(folder: Path, splits_file: Path | None = None) -> dict[Path, Path]:
    """Each scan's landmark file."""
    by_stem: dict[Path, list[Path]] = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        is_splits = path.name == SPLITS_FILE or (splits_file and path.resolve() == splits_file.resolve())
        if suffix_of(path) in (*_SCAN_SUFFIXES, *marks.SUFFIXES) and not (path.is_dir() or is_hidden or is_splits):
            by_stem[path.with_name(path.name[: -len(suffix_of(path))])].append(path)
    pairs = {}
    for stem, paths in by_stem.items():
        scans, labels = ([p for p in paths if suffix_of(p) in kind] for kind in (_SCAN_SUFFIXES, marks.SUFFIXES))
        if not scans:
            raise InputError(f"{labels[0]}: has no scan of the same name beside it")
        if not labels:
            raise InputError(f"{scans[0]}: has no landmark file beside it, such as {stem.name}.mrk.json")
        if len(paths) > 2:
            raise InputError(f"{stem}: needs one scan and one landmark file, not {', '.join(p.name for p in paths)}")
        pairs[scans[0]] = labels[0]
    return pairs


def _subject(relative: Path) -> str:
    """Its first folder, or else its name as far as the first number: `p07_smile.ply` is of `p07`."""
    if len(relative.parts) > 1:
        return relative.parts[0]
    stem = relative.name[: -len(suffix_of(relative))]
    return re.sub(r"(?<=\d)\D.*", "", stem)


def read_folder(
    folder: Path, splits_file: Path | None, seed: int, needs_five: bool, jobs: int, records: Path | None = None
) -> ScanCorpus:
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    if not (pairs := labelled_files(folder, splits_file)):
        raise InputError(f"{folder}: holds no scans with landmark files")
    places = [scan.relative_to(folder).parts for scan in pairs]
    is_split_by_folder = all(len(place) > 1 and place[0].lower() in SPLIT_NAMES for place in places)
    # Normalised as a table's text is, since macOS spells accents in file names differently.
    subjects = [normalize("NFKC", _subject(Path(*place[is_split_by_folder:]))) for place in places]
    if is_split_by_folder and not splits_file:
        splits = stated_splits(folder, zip(subjects, (place[0] for place in places), strict=True), subjects)
    else:
        splits = splits_of(folder, set(subjects), splits_file, seed)
    entries = list(map(LabelledFile, subjects, pairs, pairs.values()))
    return read_corpus("the user's own scans and landmarks", entries, splits, needs_five, jobs, records)
