"""A scan's `.mrk.json` in a results folder: a copy of its landmarks that the user may edit in 3D Slicer.

Beside it lies a record of what it was issued with, against which an edit shows. That record holds the scan's whole
correction too, so that a results folder which is handed on alone loses nothing.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from canthus.corrections.correction import Changes, Correction, is_same_place, readable_stem, shares_a_point
from canthus.errors import InputError
from canthus.frames import Frame
from canthus.io.documents import document_text, read_document
from canthus.io.failures import reading
from canthus.io.landmarks import native
from canthus.io.landmarks.slicer import markups_text, read_markups, read_skipped
from canthus.landmarks import NAMES, Landmark, LandmarkSet
from canthus.system.files import write_all, writing

SUFFIX, ISSUE_SUFFIX = ".mrk.json", ".issued"
_KIND = "canthus-issued-points"


@dataclass(frozen=True, eq=False, kw_only=True)
class Issue:
    """A point list as we last wrote it, or last read it."""

    correction: Correction
    listed: LandmarkSet
    """The list's points in the scan's own frame, which it gives even if it is empty."""
    scheme_names: tuple[str, ...] = ()
    list_sha256: str | None = None
    is_users: bool = False
    """True if it was they who wrote it."""

    def as_bytes(self) -> bytes:
        fields = {
            "scan_sha256": self.correction.scan_sha256,
            "list_sha256": self.list_sha256,
            "is_users": self.is_users,
            "scheme_names": self.scheme_names,
            "listed": native.fields_of(self.listed),
            "correction": self.correction.fields,
        }
        return document_text(_KIND, fields).encode()


class _Owner(msgspec.Struct):
    scan_sha256: str | None = None


@dataclass(frozen=True)
class PointList:
    folder: Path
    stem: str

    def _file(self, suffix: str) -> Path:
        return self.folder / f"{self.stem}{suffix}"

    @property
    def path(self) -> Path:
        return self._file(SUFFIX)

    @property
    def sha256(self) -> str | None:
        with writing(self.path), suppress(FileNotFoundError):
            return _sha256(self.path.read_bytes())
        return None

    @property
    def scan_sha256(self) -> str | None:
        """The hash of the scan that it belongs to, if that is on record. It is quicker to read than `issue`."""
        for suffix in (ISSUE_SUFFIX, ".json"):
            with suppress(OSError, msgspec.MsgspecError):
                return msgspec.json.decode(self._file(suffix).read_bytes(), type=_Owner).scan_sha256
        return None

    def issue(self) -> Issue | None:
        """Return None if its record is missing or damaged."""
        with suppress(InputError), reading(file := self._file(ISSUE_SUFFIX), "a record"):
            fields = read_document(file, _KIND)
            return Issue(
                correction=Correction.from_fields(fields["correction"]),
                listed=native.from_fields(fields["listed"]),
                scheme_names=tuple(fields["scheme_names"]),
                list_sha256=fields["list_sha256"],
                is_users=fields["is_users"],
            )
        with suppress(InputError), reading(self._file(".json"), "a result"):
            return self._issue_of_format_2()
        return None

    def is_edited_since(self, issue: Issue) -> bool:
        return self.sha256 not in (None, issue.list_sha256)

    def read(self, frame: Frame) -> LandmarkSet:
        """Return its points in the scan's own coordinates, which are the same whatever unit they are taken for."""
        with reading(self.path, "landmarks"):
            return replace(read_markups(self.path), mm_per_unit=None).on(frame)

    def read_edit(self, issue: Issue) -> tuple[Changes, Issue]:
        """Return what the user has changed, and the list as it now stands."""
        sha256, theirs, ours = self.sha256, self.read(issue.listed.frame), issue.listed
        is_copy, listed = shares_a_point(theirs, ours), {}
        with reading(self.path, "landmarks"):
            changes: dict[str, Landmark | None] = dict.fromkeys(set(read_skipped(self.path)) - issue.correction.missing)
        changes |= dict.fromkeys(ours.landmarks.keys() - theirs.landmarks.keys())
        for name, mark in theirs.landmarks.items():
            if is_same_place(mark, ours.landmarks.get(name), ours.mm_per_unit):
                listed[name] = ours.landmarks[name]
            else:  # a point that was moved still carries our word that it is inferred
                changes[name] = listed[name] = replace(mark, observed=mark.observed or is_copy)
        return changes, replace(issue, listed=replace(ours, landmarks=listed), list_sha256=sha256, is_users=True)

    def record(self, issue: Issue) -> None:
        write_all({self._file(ISSUE_SUFFIX): issue.as_bytes()})

    def migrate(self) -> None:
        """Give a list of format 2 its own record, before the result that holds it is replaced."""
        if not self._file(ISSUE_SUFFIX).exists() and (issue := self.issue()):
            self.record(issue)

    def remove(self) -> None:
        """Delete it, and every record of whose it was."""
        with writing(self.path):
            for suffix in (SUFFIX, ".accepted", ".json", ISSUE_SUFFIX):
                self._file(suffix).unlink(missing_ok=True)

    def reissue(self, correction: Correction, automatic: LandmarkSet, scheme_names: tuple[str, ...]) -> None:
        """Bring it up to date. The user's own file stays for as long as it is the latest word on the points."""
        before = self.issue()
        if self.sha256 not in (None, before and before.list_sha256):
            return  # it was saved just now, and the next run takes that in
        if before and before.is_users and self.sha256 and before.correction.points_sha256 == correction.points_sha256:
            if before.correction.fields != correction.fields:
                self.record(replace(before, correction=correction))
            return
        listed = replace(automatic, landmarks=correction.over(automatic.landmarks, scheme_names))
        content = markups_text(listed, sorted(correction.missing)).encode() if listed.landmarks else None
        issue = Issue(correction=correction, listed=listed, scheme_names=scheme_names, list_sha256=_sha256(content))
        if before and before.as_bytes() == issue.as_bytes() and self.sha256 == issue.list_sha256:
            return
        # In this order, a kill never leaves a list of ours looking like an edit.
        with writing(self.path):
            self.path.unlink(missing_ok=True)
        write_all({self._file(ISSUE_SUFFIX): issue.as_bytes()} | ({self.path: content} if content else {}))

    def _issue_of_format_2(self) -> Issue | None:
        """Read format 2, which kept the issue in the scan's result, and an acceptance as a hash of the list."""
        fields = read_document(self._file(".json"), native.KIND)
        if fields.get("batch_format_version") != 2 or not (fields["scan_sha256"] and fields["issued"]):
            return None
        issued, label = native.from_fields(fields["issued"]), readable_stem(Path(fields.get("scan", self.stem)))
        issue = Issue(
            correction=Correction(scan_sha256=fields["scan_sha256"], label=label),
            listed=issued,
            scheme_names=tuple(name for name in issued.landmarks if name not in NAMES),
            list_sha256=fields["markups_sha256"],
        )
        row = native.from_fields({"landmarks": {}} | (fields["corrected"] or fields))
        seen_sha256 = self.sha256 if self.is_edited_since(issue) else _sha256(markups_text(row).encode())
        mark = self._file(".accepted")
        if not (mark.exists() and mark.read_text("ascii").split() == [fields["scan_sha256"], seen_sha256]):
            return issue
        return replace(issue, correction=replace(issue.correction, accepted=row, saved_at=mark.stat().st_mtime))


def point_lists_in(folder: Path) -> list[PointList]:
    """Return one for each result or record, though its list may not have been written."""
    with suppress(OSError):
        names = [path.name for path in folder.iterdir() if path.suffix in (".json", ISSUE_SUFFIX)]
        return [PointList(folder, stem) for stem in sorted({name.partition(".")[0] for name in names})]
    return []


def _sha256(data: bytes | None) -> str | None:
    return hashlib.sha256(data).hexdigest() if data is not None else None
