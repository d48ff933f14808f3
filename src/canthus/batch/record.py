"""A scan's `.json` in a results folder: its rows with and without a hand correction, and what they were made from."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from canthus.batch.entry import Entry
from canthus.errors import InputError, OutputError
from canthus.io.documents import document_text, read_document
from canthus.io.failures import reading
from canthus.io.landmarks import native

FORMAT_VERSION = 3


@dataclass(frozen=True, kw_only=True)
class Record:
    automatic: Entry | None = None
    corrected: Entry | None = None
    fingerprint: str | None = None
    """A hash of the scan's files, the options, the model and the package."""
    scan_sha256: str | None = None
    correction_sha256: str | None = None

    def as_bytes(self) -> bytes:
        """It is also a landmark file, of the automatic result."""
        corrected = self.corrected and self.corrected.fields | {"is_flagged": self.corrected.is_flagged}
        bookkeeping = {
            "batch_format_version": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "scan_sha256": self.scan_sha256,
            "correction_sha256": self.correction_sha256,
            "corrected": corrected,
        }
        return document_text(native.KIND, (self.automatic.fields if self.automatic else {}) | bookkeeping).encode()


def read_record(path: Path) -> Record:
    """Return an empty record if the file is missing or damaged.

    One of an earlier format gives only its automatic row, and so its scan is located again. `PointList` reads the
    corrections of those formats.
    """
    with suppress(InputError), reading(path, "a result"):
        fields = read_document(path, native.KIND)
        if (version := fields.get("batch_format_version", 1)) > FORMAT_VERSION:
            raise OutputError(f"{path}: its batch format is version {version}; upgrade canthus")
        automatic = Entry.from_fields(fields) if "status" in fields else None
        if version < FORMAT_VERSION:
            return Record(automatic=automatic)
        corrected = fields["corrected"]
        return Record(
            automatic=automatic,
            corrected=corrected and replace(Entry.from_fields(corrected), is_flagged=corrected["is_flagged"]),
            fingerprint=fields["fingerprint"],
            scan_sha256=fields["scan_sha256"],
            correction_sha256=fields["correction_sha256"],
        )
    return Record()
