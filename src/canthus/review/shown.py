"""A scan as the review's page shows it."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from canthus.batch.entry import Entry
from canthus.batch.pages import read_scan, view_of
from canthus.detection.placing.scanned_skin import ScannedSkin
from canthus.detection.prepare import prepare
from canthus.errors import UsageError
from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import move
from canthus.report.scene import scene_fields
from canthus.system.threads import one_thread

_FACE_SPAN_SHARE = 0.8  # closer than in a report, for placing points


@dataclass(frozen=True, eq=False)
class Shown:
    scene_json: bytes
    view_from_scan: Floats
    skin: ScannedSkin
    """In the view's coordinates."""

    @staticmethod
    def of(entry: Entry) -> "Shown":
        with one_thread():
            scan = read_scan(entry)
            prepared = prepare(scan)
            view, view_from_scan = view_of(entry, scan, prepared)
            fields = scene_fields(replace(view, landmarks={})) | {"viewFromScan": view_from_scan.tolist()}
        fields["scanFromView"] = np.linalg.inv(view_from_scan).tolist()
        fields["spanMm"] *= _FACE_SPAN_SHARE if view.anatomy_mm else 1
        skin = ScannedSkin(prepared.points_in(view_from_scan), prepared.triangles)
        return Shown(msgspec.json.encode(fields), view_from_scan, skin)

    def onto_scan(self, position: Floats) -> Floats:
        """The nearest point of the scan, of which the page has only a lighter copy. Both are in its own coordinates."""
        place_mm = move(self.view_from_scan, position)[None]
        near = self.skin.near(place_mm) if np.isfinite(place_mm).all() else None
        if near is None or not len(near.points_mm if near.triangles is None else near.triangles):
            raise UsageError("that point is not on the scan")
        return move(np.linalg.inv(self.view_from_scan), near.feet(place_mm, noise_mm=0)[0])
