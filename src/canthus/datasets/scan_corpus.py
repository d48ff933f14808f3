"""A corpus of scans on disk. They are read when asked for, and never copied."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
from joblib import delayed

from canthus.datasets.checked import read_labelled_once
from canthus.datasets.corpus import Split
from canthus.datasets.labelled import LabelledFile, LabelledScan
from canthus.errors import InputError
from canthus.synthetic.people.scanned import ScannedFace
from canthus.system.workers import parallel

_face_of = lru_cache(maxsize=200)(LabelledScan.face)


@dataclass(frozen=True, eq=False)
class ScanCorpus:
    description: str
    scans: Mapping[Split, Sequence[LabelledScan]]

    @cached_property
    def digest(self) -> str:
        contents = [
            [split, scan.surface_sha256, scan.five_mm.round(4).tolist(), list(scan.labels_mm)]
            + [label_mm.round(4).tolist() for label_mm in scan.labels_mm.values()]
            for split in Split
            for scan in self.scans[split]
        ]
        return hashlib.sha256(msgspec.json.encode(contents)).hexdigest()

    @cached_property
    def _subjects(self) -> dict[Split, list[str]]:
        return {split: [scan.entry.subject for scan in scans] for split, scans in self.scans.items()}

    def subjects(self, split: Split) -> list[str]:
        return self._subjects[split]

    def sitter(self, split: Split, index: int) -> ScannedFace:
        return _face_of(self.scans[split][index])


def read_corpus(
    description: str,
    entries: Sequence[LabelledFile],
    splits: Mapping[str, Split | None],
    needs_five: bool,
    jobs: int,
    records: Path | None = None,
) -> ScanCorpus:
    """Read every scan once, so that a bad one stops the run now and not hours into it.

    With a folder for `records`, a scan that passed before and has not changed is not read.
    """
    used = [entry for entry in entries if splits[entry.subject]]
    scans: list[LabelledScan] = parallel(jobs)(
        delayed(read_labelled_once)(entry, needs_five, records) for entry in used
    )
    first_with: dict[str, LabelledFile] = {}
    for scan in scans:
        twin = first_with.setdefault(scan.surface_sha256, scan.entry)
        if splits[twin.subject] != splits[scan.entry.subject]:
            raise InputError(f"{scan.entry.scan}: is the same scan as {twin.scan}, so one subject is in two splits")
    return ScanCorpus(description, {split: [s for s in scans if splits[s.entry.subject] == split] for split in Split})
