"""The pictures of one scan of a batch, from the scan itself and what its results folder holds."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from canthus.batch.entry import Entry
from canthus.batch.slot import SLOT_FILES
from canthus.detection.prepare import Prepared, prepare
from canthus.errors import CanthusError
from canthus.geometry.arrays import Floats
from canthus.io.textures import with_texture
from canthus.report.layers import View
from canthus.report.provenance import Provenance
from canthus.report.reports import Report
from canthus.report.results import landmark_figures, landmark_rows, numbered
from canthus.report.sheet import thumbnail_of
from canthus.report.views import faceless_view, faceless_view_from_scan, landmarks_view
from canthus.scan import Scan
from canthus.system.files import write_all
from canthus.system.threads import one_thread
from canthus.system.workers import each_result


def read_scan(entry: Entry) -> Scan:
    """Read a row's scan again, with its texture."""
    assert entry.source is not None
    assert entry.options is not None
    return with_texture(entry.options.read(entry.source))


def view_of(entry: Entry, scan: Scan, prepared: Prepared) -> tuple[View, Floats]:
    """Return the row's view, and the (4, 4) move into it from the scan's own coordinates."""
    with SLOT_FILES:
        shape = entry.read_shape()
    if shape is None:
        view_from_scan = faceless_view_from_scan(prepared)
        view = replace(faceless_view(scan, prepared), landmarks=entry.marks.moved(view_from_scan).landmarks)
        return view, view_from_scan
    view = landmarks_view(scan, shape.level_from_scan, entry.marks, prepared=prepared)
    return replace(view, is_to_scale=not entry.scale_is_estimate), shape.level_from_scan


def thumbnail(entry: Entry) -> bytes:
    """Return its picture for a contact sheet, which is drawn and kept when it is first needed."""
    if (file := entry.thumbnail_file) is None or entry.options is None:
        return b""
    with suppress(CanthusError), one_thread():  # its row says already why it cannot be read
        if not file.exists():
            scan = read_scan(entry)
            write_all({file: thumbnail_of(view_of(entry, scan, prepare(scan))[0])})
        return file.read_bytes()
    return b""


def with_pages(
    entries: Sequence[Entry], sheet: Path, provenance: Provenance, jobs: int | None, advance: Callable[[], object]
) -> list[Entry]:
    """Draw each scan's own page, unless it has one, and give the entries with links to them from that sheet."""
    for files in each_result(_missing_pictures, ((entry, provenance) for entry in entries), jobs):
        write_all(files)
        advance()
    return [replace(entry, page_link=_link(entry.page_file, sheet)) for entry in entries]


def _link(page: Path | None, sheet: Path) -> str:
    if page is None or not page.exists():
        return ""
    try:
        return quote(os.fsencode(Path(os.path.relpath(page, sheet.parent)).as_posix()))
    except ValueError:  # on Windows, they are on different drives
        return page.absolute().as_uri()


def _missing_pictures(entry: Entry, provenance: Provenance) -> dict[Path, bytes]:
    if entry.thumbnail_file is None or entry.page_file is None or entry.page_file.exists():
        return {}
    with suppress(CanthusError), one_thread():  # its row says already why it cannot be read
        scan, marks = read_scan(entry), entry.marks
        report = Report(
            title=entry.scan,
            verdict=f"Status: {entry.status}",
            is_good=entry.status in ("ok", "manual") and not entry.is_flagged,
            notes=entry.notes,
            figures=landmark_figures(marks),
            tables=[numbered(landmark_rows(marks))] if marks.landmarks else [],
            views=[view_of(entry, scan, prepare(scan))[0]],
        )
        page = report.as_bytes(".html", provenance._replace(inputs=[entry.scan]), is_3d=False)
        return {entry.thumbnail_file: thumbnail_of(report.views[0]), entry.page_file: page}
    return {}
