"""Which subjects are in which split, where the user states it."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from canthus.datasets.corpus import Split, split_subjects
from canthus.errors import InputError
from canthus.io.failures import reading
from canthus.io.tables.columns import read_columns

SPLITS_FILE = "splits.csv"
SPLIT_NAMES = {split.value: split for split in Split} | {"training": Split.TRAIN, "val": Split.VALIDATION}
_LEFT_OUT = "none"

Splits = dict[str, Split | None]
"""By subject. None leaves one out."""


def stated_splits(source: Path, statements: Iterable[Sequence[str]], subjects: Collection[str]) -> Splits:
    """Return the splits that these pairs of a subject and a split state. Each subject must be in exactly one."""
    splits: Splits = {}
    for subject, name in statements:
        if name.lower() not in (*SPLIT_NAMES, _LEFT_OUT):
            raise InputError(f"{source}: a split is train, validation, test or {_LEFT_OUT}, not {name!r}")
        if subject not in subjects:
            raise InputError(f"{source}: subject {subject!r} has no scan; the subjects are named as {min(subjects)!r}")
        if splits.setdefault(subject, split := SPLIT_NAMES.get(name.lower())) != split:
            raise InputError(
                f"{source}: subject {subject!r} is in two splits, {splits[subject] or _LEFT_OUT} and {name}"
            )
    if unplaced := sorted(set(subjects) - set(splits)):
        raise InputError(f"{source}: subject {unplaced[0]!r} is in no split; give it one, or {_LEFT_OUT!r}")
    if empty := [split for split in Split if split not in splits.values()]:
        raise InputError(f"{source}: no subject is in the {empty[0]} split")
    return splits


def splits_of(folder: Path, subjects: Collection[str], path: Path | None, seed: int) -> Splits:
    """Return the splits of the file given, or of the folder's own, or else 8:1:1 by the seed."""
    if path is None and not (folder / SPLITS_FILE).exists():
        if len(subjects) < len(Split):
            raise InputError(f"{folder}: the three splits need a subject each, and it holds only {sorted(subjects)}")
        return dict(split_subjects(subjects, seed))
    with reading(path := path or folder / SPLITS_FILE, "subjects and their splits"):
        return stated_splits(path, read_columns(path, ("subject", "split")), subjects)
