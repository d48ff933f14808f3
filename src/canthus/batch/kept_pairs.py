"""A compared pair's result in a results folder, by which a batch resumes."""

import hashlib
import os
from base64 import b64decode, b64encode
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from canthus.api.options import BatchScan, LocateOptions, name_of
from canthus.batch.compared import Compared
from canthus.batch.entry import UNREAD
from canthus.batch.results import stem_of
from canthus.batch.slot import inputs_fingerprint
from canthus.corrections.store import CorrectionStore
from canthus.errors import InputError
from canthus.io.documents import document_text, read_document
from canthus.io.failures import reading
from canthus.system.files import write_all

Pair = tuple[BatchScan, BatchScan]

_KIND, _SUFFIX = "canthus-kept-pair", ".pair"


@dataclass(frozen=True)
class KeptPair:
    file: Path
    fingerprint: str
    """A hash of all that the pair's result depends on."""

    @staticmethod
    def of(pair: Pair, results: Path, locating: LocateOptions, settings: object, store: CorrectionStore) -> "KeptPair":
        """Return its place in the folder. The repr of `settings` stands for how the pair is compared."""
        inputs = [settings]
        for scan in pair:
            fingerprint = inputs_fingerprint(scan, locating, locating.bundle.sha256)
            inputs += [name_of(scan), fingerprint, _correction_stamp(scan, locating, store)]
        return KeptPair(_file_of(pair, results), hashlib.sha256(os.fsencode(repr(inputs))).hexdigest())

    def read(self) -> Compared | None:
        """Return the stored row, unless it is missing, damaged or out of date, or its scans could not be read."""
        with suppress(InputError), reading(self.file, "a result"):
            kept = read_document(self.file, _KIND)
            if kept["fingerprint"] == self.fingerprint and kept["status"] not in UNREAD:
                return Compared(kept["status"], kept["fields"], kept["lines"], b64decode(kept["thumbnail"]))
        return None

    def write(self, row: Compared) -> None:
        fields = row._asdict() | {"thumbnail": b64encode(row.thumbnail).decode(), "fingerprint": self.fingerprint}
        write_all({self.file: document_text(_KIND, fields).encode()})


def other_pairs(results: Path, pairs: Collection[Pair]) -> Sequence[str]:
    """Return the stem of each pair whose face the folder holds, though it is not among these."""
    own = {_file_of(pair, results) for pair in pairs}
    return sorted(file.stem for file in results.glob(f"*{_SUFFIX}") if file not in own)


def _file_of(pair: Pair, results: Path) -> Path:
    return results / ("-".join(stem_of(scan, results) for scan in pair) + _SUFFIX)


def _correction_stamp(scan: BatchScan, locating: LocateOptions, store: CorrectionStore) -> str | None:
    if store.is_unused or not (scan_sha256 := locating.scan_sha256(scan)):
        return None
    try:
        correction = store.find(scan_sha256, Path(name_of(scan)))
    except InputError as error:  # the pair's row will say so
        return str(error)
    return correction.points_sha256 if correction.changes_points else None
