"""A scan's `.json` in a results folder: its automatic result, and what that result and its point list belong to."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from canthus.batch.entry import Entry
from canthus.errors import InputError, OutputError
from canthus.io.documents import document_text, read_document
from canthus.io.failures import reading
from canthus.io.landmarks import native
from canthus.landmarks import LandmarkSet

FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class Record:
    automatic: Entry | None = None
    corrected: Entry | None = None
    fingerprint: str | None = None
    """Of all that the entries depend on."""
    scan_sha256: str | None = None
    """Of the scan that the point list belongs to. Format 1 did not keep it."""
    markups_sha256: str | None = None
    """Of the point list as we wrote it. A list with any other content is the user's."""
    issued: LandmarkSet | None = None
    """The landmarks that we wrote in it."""

    def as_bytes(self) -> bytes:
        """It is also a landmark file, of the automatic result."""
        corrected = self.corrected and self.corrected.fields | {"is_flagged": self.corrected.is_flagged}
        bookkeeping = {
            "batch_format_version": FORMAT_VERSION,
            "fingerprint": self.fingerprint,
            "scan_sha256": self.scan_sha256,
            "markups_sha256": self.markups_sha256,
            "issued": self.issued and native.fields_of(self.issued),
            "corrected": corrected,
        }
        return document_text(native.KIND, (self.automatic.fields if self.automatic else {}) | bookkeeping).encode()


def read_record(path: Path) -> Record:
    """An empty record, if the file is missing or damaged."""
    with suppress(InputError), reading(path, "a result"):
        fields = read_document(path, native.KIND)
        if (version := fields.get("batch_format_version", 1)) > FORMAT_VERSION:
            raise OutputError(f"{path}: its batch format is version {version}; upgrade canthus")
        automatic = Entry.from_fields(fields) if "status" in fields else None
        if version == 1:
            return _from_format_1(fields, automatic)
        corrected = fields["corrected"]
        return Record(
            automatic=automatic,
            corrected=corrected and replace(Entry.from_fields(corrected), is_flagged=corrected["is_flagged"]),
            fingerprint=fields["fingerprint"],
            scan_sha256=fields["scan_sha256"],
            markups_sha256=fields["markups_sha256"],
            issued=fields["issued"] and native.from_fields(fields["issued"]),
        )
    return Record()


def _from_format_1(fields: dict[str, Any], automatic: Entry | None) -> Record:
    """It kept only the latest automatic result, which is usually the one in the point list. The scan is redone."""
    return Record(markups_sha256=fields.get("markups_sha256"), issued=automatic.marks if automatic else None)
