"""`canthus.locate`"""

from typing import get_args

from canthus.api.sources import Model, Source, as_bundle, as_scan, one_thread
from canthus.detection.face import Face
from canthus.detection.locate import KnownDistance, Method, locate_in
from canthus.errors import UsageError
from canthus.system.threads import second_core
from canthus.units import Units


def locate(
    source: Source,
    units: Units = "auto",
    *,
    method: Method = "fit",
    face: int = 1,
    known_distance: tuple[str, str, float] | None = None,
    model: Model = None,
) -> Face:
    """Find the landmarks of a face in any pose.

    Args:
        source: A path, an (N, 3) array, or the `Scan` from `read`.
        units: "mm", "cm", "m", "in" or millimetres per unit. "auto" recognises the unit from the face's size,
            and estimates the scale if none fits; "unknown" goes straight to the estimate.
        method: "fit" gives all landmarks, from the fitted face model. "paper" gives the fused experts' five.
        face: Which face to take when there are several, the clearest being 1.
        known_distance: Two landmarks' names and the millimetres between them, to fix an unscaled scan's scale.
        model: A bundle, or its folder. By default, the shipped one.

    Raises:
        NoFaceError: The surface holds no face.
        InputError: The source or the model cannot be read.
    """
    if method not in get_args(Method):
        raise UsageError(f"method must be {' or '.join(get_args(Method))}, not {method!r}")
    scan, bundle = as_scan(source), as_bundle(model)
    with one_thread(), second_core():
        return locate_in(scan, units, bundle, method, face, KnownDistance(*known_distance) if known_distance else None)
