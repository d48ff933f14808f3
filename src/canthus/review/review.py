"""A batch under review: what the page asks of it, and the edits that it sends."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from canthus.api.options import LocateOptions
from canthus.batch.entry import Entry
from canthus.batch.slot import SLOT_FILES
from canthus.batch.tables import doubtful_first
from canthus.errors import InputError, UsageError
from canthus.io.text import one_line_text
from canthus.landmarks import Landmark, without_side
from canthus.review.definitions import DEFINITIONS
from canthus.review.draft import Draft, Standing, digest_of
from canthus.review.outputs import Outputs
from canthus.review.rows import Rows
from canthus.review.shown import Shown

_SCANS_KEPT_READY = 4


class Edit(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["place", "mark missing", "reset", "reset all", "undo", "redo", "accept", "withdraw"]
    name: str = ""
    position: tuple[float, float, float] | None = None
    """In the scan's own coordinates."""
    seen: str = ""
    """To accept, the `pointsDigest` of the state that was shown."""


class Review:
    """Scans are numbered from 0, with the doubtful first."""

    def __init__(self, entries: Sequence[Entry], results: Path, options: LocateOptions, outputs: Outputs) -> None:
        self._options, self._rows = options, Rows(entries, results, options, outputs)
        self._drafts = [Draft(entry.scan, self._rows) for entry in doubtful_first(entries)]
        self._reader = ThreadPoolExecutor(2)
        self._read = lru_cache(_SCANS_KEPT_READY)(self._start_reading)

    def __len__(self) -> int:
        return len(self._drafts)

    @property
    def corrections_folder(self) -> Path:
        return self._rows.store.folder

    def close(self) -> None:
        """Wait until the tables hold every edit.

        Raises:
            CanthusError: They cannot be brought up to date.
        """
        self._reader.shutdown(cancel_futures=True)
        self._rows.close()

    def summaries(self) -> list[dict[str, Any]]:
        return [_summary(draft.entry, draft.entry.is_accepted) for draft in self._drafts]

    def scene_json(self, number: int) -> bytes:
        return self._shown(number).scene_json

    def state(self, number: int) -> dict[str, Any]:
        draft, is_updating, trouble = self._drafts[number], self._rows.is_updating, self._rows.trouble
        standing = Standing({}, is_accepted=False, can_undo=False, can_redo=False)
        try:
            standing = draft.standing()
        except InputError as error:
            trouble = str(error)
        landmarks = standing.landmarks
        names = dict.fromkeys([*self._options.scheme_names, *draft.entry.model_names, *landmarks])
        return _summary(draft.entry, standing.is_accepted) | {
            "notes": list(map(one_line_text, draft.entry.notes)),
            "hasFace": _has_face(draft.entry),
            "canAccept": draft.is_readable,
            "canUndo": standing.can_undo,
            "canRedo": standing.can_redo,
            "isUpdating": is_updating,
            "trouble": one_line_text(trouble),
            "points": [self._point_fields(name, landmarks.get(name), draft) for name in names],
            "pointsDigest": digest_of(landmarks),
        }

    def apply(self, number: int, edit: Edit) -> None:
        """It is on disk when this returns. The row and the tables follow in the background."""
        draft = self._drafts[number]
        if edit.action == "accept":
            draft.accept(edit.seen)
        elif edit.action in ("place", "mark missing", "reset"):
            self._apply_to_point(number, edit)
        else:
            actions = {"withdraw": draft.withdraw, "undo": draft.undo, "redo": draft.redo, "reset all": draft.reset_all}
            actions[edit.action]()
        self._rows.update_soon()

    def _apply_to_point(self, number: int, edit: Edit) -> None:
        draft = self._drafts[number]
        if edit.name not in (*draft.entry.model_names, *draft.standing().landmarks):
            raise UsageError(f"there is no landmark {edit.name!r}")
        if edit.action == "mark missing":
            draft.change(edit.name, None)
        elif edit.action == "reset":
            draft.reset(edit.name)
        elif edit.position is None:
            raise UsageError("placing a point takes a position")
        else:
            draft.change(edit.name, Landmark(self._shown(number).onto_scan(np.array(edit.position)), observed=True))

    def _shown(self, number: int) -> Shown:
        entry = self._drafts[number].entry
        return self._read(number, _has_face(entry), self._rows.record(entry.scan).scan_sha256).result()

    def _start_reading(self, number: int, _has_face: bool, _scan_sha256: str | None) -> Future[Shown]:
        """A future is cached, so that a scan which is being fetched ahead is not read again. A face stands it up."""
        return self._reader.submit(Shown.of, self._drafts[number].entry)

    def _point_fields(self, name: str, mark: Landmark | None, draft: Draft) -> dict[str, Any]:
        is_of_scheme = name in self._options.scheme_names
        return {
            "name": name,
            "definition": "Carried from your template" if is_of_scheme else DEFINITIONS.get(without_side(name), ""),
            "position": mark and mark.position.tolist(),
            "observed": bool(mark and mark.observed),
            "radiusMm": mark and mark.radius95_mm,
            "isByHand": bool(mark and not (mark.radius95_mm or draft.is_automatic(name, mark))),
            "isOfScheme": is_of_scheme,
            "leftOutOf": [one_line_text(file) for file, names in self._rows.names_held.items() if name not in names],
        }


def _has_face(entry: Entry) -> bool:
    with SLOT_FILES:
        return entry.shape_file is not None and entry.shape_file.exists()


def _summary(entry: Entry, is_accepted: bool) -> dict[str, Any]:
    status = "check" if entry.is_flagged else entry.status
    return {"scan": one_line_text(entry.scan), "status": status, "isAccepted": is_accepted}
