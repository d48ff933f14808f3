"""`canthus.locate`"""

from typing import get_args

from canthus.analysis.scheme import with_scheme
from canthus.api.scheme import Scheme
from canthus.api.sources import Model, Source, as_bundle, as_scan
from canthus.detection.face import Face
from canthus.detection.known_distance import KnownDistance
from canthus.detection.locate import Method, locate_by_distance, locate_in, with_paper_landmarks
from canthus.errors import UsageError
from canthus.system.cores import second_core
from canthus.system.threads import one_thread
from canthus.units import Units, stated_mm_per_unit


def locate(
    source: Source,
    units: Units = "auto",
    *,
    method: Method = "fit",
    face: int | None = None,
    known_distance: tuple[str, str, float] | None = None,
    scheme: Scheme | None = None,
    model: Model = None,
) -> Face:
    """Find the landmarks of a face in any pose.

    Args:
        source: A path, an (N, 3) array, or the `Scan` from `read`.
        units: "mm", "cm", "m", "in" or millimetres per unit. "auto" recognises the unit from the face's size,
            and estimates the scale if none fits; "unknown" goes straight to the estimate.
        method: "fit" gives all landmarks, from the fitted face model. "paper" gives the fused experts' five.
        face: Which face to take when there are several, the clearest being 1. By default the clearest is
            taken, and a registration of it is not trusted if there are others.
        known_distance: Two landmarks' names and the millimetres between them, to fix an unscaled scan's scale.
        scheme: Your own landmarks, which are then given too.
        model: A bundle, or its folder. By default, the shipped one.

    Raises:
        NoFaceError: The surface holds no face.
        InputError: The source or the model cannot be read.
    """
    if method not in get_args(Method):
        raise UsageError(f"method must be {' or '.join(get_args(Method))}, not {method!r}")
    if known_distance and stated_mm_per_unit(units):
        raise UsageError("give either units or a known distance, not both")
    scan, bundle = as_scan(source), as_bundle(model)
    with one_thread(), second_core():
        if known_distance:
            found = locate_by_distance(scan, KnownDistance(*known_distance), bundle, face)
        else:
            found = locate_in(scan, units, bundle, face)
        found = with_paper_landmarks(found) if method == "paper" else found
        return with_scheme(found, scheme.points) if scheme else found
