"""The writers of located batches, and of their contact sheets."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from canthus.batch import tables
from canthus.batch.located import LocatedBatch, LocatedScan
from canthus.batch.measuring import MeasuredBatch
from canthus.batch.pages import with_pages
from canthus.batch.pooling import Cohort
from canthus.outputs.faces import landmarks_text
from canthus.outputs.output import Output
from canthus.report.sheet import sheet_bytes

Batch = TypeVar("Batch", bound=LocatedBatch)


def scan_landmarks(scan: LocatedScan, output: Output) -> str:
    names = scan.written_names(output.ending, output.choices.landmarks)
    return landmarks_text(scan.entry.marks, scan.entry.scan, names, output)


def scan_surface(scan: LocatedScan, output: Output) -> dict[Path, bytes]:
    """Points placed by hand that started no fit have no surface."""
    file = scan.entry.surface_file
    return {output.path: file.read_bytes()} if file and file.exists() else {}


def landmarks_csv(batch: LocatedBatch, output: Output) -> str:
    return tables.batch_csv(batch.entries, _names(batch, output))


def landmarks_tps(batch: LocatedBatch, output: Output) -> str:
    return tables.batch_tps(batch.entries, _names(batch, output), include_inferred=output.choices.tps_inferred)


def landmarks_json(batch: LocatedBatch, output: Output) -> str:
    return tables.batch_json(batch.entries, _names(batch, output))


def landmarks_sheet(batch: LocatedBatch, output: Output) -> bytes:
    cards = list(map(tables.card_of, tables.doubtful_first(_with_links(batch, output).entries)))
    return sheet_bytes(cards, output.ending, output.provenance)


def measured_sheet(batch: MeasuredBatch, output: Output) -> bytes:
    return _with_links(batch, output).sheet_bytes(output.ending, output.provenance, output.choices.range_mm)


def cohort_sheet(cohort: Cohort, output: Output) -> bytes:
    return _with_links(cohort, output).sheet_bytes(output.ending, output.provenance)


def _names(batch: LocatedBatch, output: Output) -> Sequence[str]:
    return tables.written_names(batch.entries, output.ending, output.choices.landmarks or batch.scheme_names)


def _with_links(batch: Batch, output: Output) -> Batch:
    """An HTML sheet links to each scan's own page, if the batch has a results folder to keep those in."""
    if output.ending != ".html" or batch.results is None:
        return batch
    entries = with_pages(batch.entries, output.path, output.provenance, batch.jobs, output.choices.on_page)
    return replace(batch, entries=entries)
