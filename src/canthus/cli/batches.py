"""Run a batch for a command, and tell the user how it went."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from canthus.cli.provenance import provenance
from canthus.cli.terminal import ExitStatus, complain, progress, say, say_table

if TYPE_CHECKING:
    from canthus.batch.entry import Entry
    from canthus.batch.located import LocatedBatch
    from canthus.cli.inputs import Inputs

_MOST_NAMED = 10


def located_batch(inputs: Inputs, jobs: int) -> LocatedBatch:
    from canthus.batch.run import located

    with progress("Locating", len(inputs.scans)) as advance:
        return located(inputs.scans, inputs.results, inputs.options, jobs, advance)


def finish_batch(batch: LocatedBatch, inputs: Inputs, output: Sequence[Path] | None, **choices: Any) -> None:
    """Show the rows and save the outputs. A scan that failed then sets the exit status."""
    from canthus.batch.entry import FAILURES
    from canthus.batch.results import other_faces
    from canthus.cli.outputs import say_saved
    from canthus.outputs.saving import Choices, save

    _say_entries(batch.entries)
    with progress("Drawing", len(batch), shown=any(file.suffix.lower() == ".html" for file in output or ())) as advance:
        saved = save(batch, output or (), Choices(provenance=provenance(), on_page=advance, **choices))
    say_saved(saved)
    corrections = inputs.options.corrections
    if corrected := sum(entry.status == "manual" for entry in batch):
        say(f"Used hand corrections for {corrected} of {len(batch)} scans, from {corrections}.")
    if batch.results:
        say(f"Each scan's landmarks are in {batch.results}. Correct them with `canthus review`, or in 3D Slicer.")
        say_other_faces(other_faces(batch.results, batch.entries), batch.results, corrections)
    failures = [entry for entry in batch if entry.status in FAILURES]
    for entry in failures:
        complain(" ".join(entry.notes))
    if failures:
        raise typer.Exit(ExitStatus.NO_FACE if all(e.status == "no face" for e in failures) else ExitStatus.UNREADABLE)


def say_other_faces(stems: Sequence[str], results: Path, corrections: Path | None) -> None:
    """A subject who has left the study must not stay in its results unnoticed."""
    if stems:
        named = ", ".join(stems[:_MOST_NAMED]) + (f" and {len(stems) - _MOST_NAMED} more" * (len(stems) > _MOST_NAMED))
        say(
            f"{results} also holds the faces of scans that are not in this batch: {named}. "
            f"If one was removed, delete its files there and in {corrections}.",
            "yellow",
        )


def _say_entries(entries: Sequence[Entry]) -> None:
    from canthus.batch.tables import doubtful_first

    rows = [
        (e.scan, e.status, f"{e.outer_canthal_mm:.1f}" if e.outer_canthal_mm else "") for e in doubtful_first(entries)
    ]
    say_table([("scan", "status", "outer_canthal_mm"), *rows], right=(2,), has_header=True)
    for entry in entries:
        if entry.is_doubtful and entry.status in ("check", "manual"):
            say(f"{entry.scan}: {' '.join(entry.notes)}", "yellow")
