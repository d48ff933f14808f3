"""The files that a review keeps up to date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from canthus.api.options import LocateOptions
from canthus.batch import tables
from canthus.batch.entry import Entry
from canthus.batch.pages import with_pages
from canthus.io import landmarks as landmark_files
from canthus.io.landmarks.tps import column_order
from canthus.landmark_names import chosen_names
from canthus.report.provenance import Provenance
from canthus.system.files import write_all


def suffixes_for(is_one_scan: bool) -> tuple[str, ...]:
    return (*landmark_files.SUFFIXES, ".ply") if is_one_scan else tables.SUFFIXES


@dataclass(frozen=True, kw_only=True)
class Outputs:
    formats: Mapping[Path, str] = field(default_factory=dict)
    is_one_scan: bool = False
    landmarks: Sequence[str] = ()
    include_inferred: bool = False
    options: LocateOptions = field(default_factory=LocateOptions)
    provenance: Provenance = field(default_factory=Provenance)

    def names_held(self, entries: Sequence[Entry]) -> dict[str, list[str]]:
        """Return, by its name, the landmarks that each file of landmarks holds."""
        return {
            file.name: self._scan_names(entries[0], suffix)
            if self.is_one_scan
            else tables.written_names(entries, suffix, self.landmarks)
            for file, suffix in self.formats.items()
            if suffix in landmark_files.SUFFIXES
        }

    def write(self, entries: Sequence[Entry], jobs: int = 1) -> None:
        if self.is_one_scan:
            if entries[0].marks.landmarks:  # until then, there is nothing to write
                contents = {file: self._scan_bytes(entries[0], suffix) for file, suffix in self.formats.items()}
                write_all({file: data for file, data in contents.items() if data})
            return
        if sheet := next((file for file, suffix in self.formats.items() if suffix == ".html"), None):
            entries = with_pages(entries, sheet, self.options, self.provenance, jobs)
        write_all(
            {
                file: tables.batch_bytes(entries, suffix, self.include_inferred, self.landmarks, self.provenance)
                for file, suffix in self.formats.items()
            }
        )

    def _scan_bytes(self, entry: Entry, suffix: str) -> bytes:
        if suffix == ".ply":
            return entry.surface_file.read_bytes() if entry.surface_file and entry.surface_file.exists() else b""
        names = self._scan_names(entry, suffix)
        return landmark_files.landmark_text(
            entry.marks, suffix, entry.scan, names=names, include_inferred=self.include_inferred
        ).encode()

    def _scan_names(self, entry: Entry, suffix: str) -> list[str]:
        available = list(dict.fromkeys([*entry.model_names, *entry.marks.landmarks]))
        usual = column_order(entry.model_names) if suffix == ".tps" else available  # a missing point keeps its row
        return chosen_names(self.landmarks, available) or list(usual)
