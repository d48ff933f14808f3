"""`canthus.locate`"""

from dataclasses import replace

from canthus.api.read import read
from canthus.api.scheme import Scheme
from canthus.api.search import Search
from canthus.api.sources import FilePath, Model, Source, as_bundle
from canthus.detection.face import Face
from canthus.detection.locate import Method
from canthus.detection.scale import KnownDistance
from canthus.system.cores import second_core
from canthus.system.threads import one_thread
from canthus.units import Units


def locate(
    source: Source,
    units: Units = "auto",
    *,
    method: Method = "fit",
    face: int | None = None,
    known_distance: tuple[str, str, float] | None = None,
    scheme: Scheme | None = None,
    corrections: FilePath | None = None,
    model: Model = None,
) -> Face:
    """Find the landmarks of a face in any pose.

    Args:
        source: Anything that `read` takes: a path, an (N, 3) array, another library's mesh or image, or a `Scan`.
        units: "mm", "cm", "m", "in" or millimetres per unit. "auto" recognises the unit from the face's size,
            and estimates the scale if none fits; "unknown" goes straight to the estimate.
        method: "fit" gives all landmarks, from the fitted face model. "paper" gives the fused experts' five.
        face: Which face to take when there are several, the clearest being 1. By default the clearest is
            taken, and a registration of it is not trusted if there are others.
        known_distance: Two landmarks' names and the millimetres between them, to fix an unscaled scan's scale.
        scheme: Your own landmarks, which are then given too.
        corrections: A study's folder of hand corrections. This scan's is used if it has one, and a note says so.
        model: A bundle, or its folder. By default, the shipped one.

    Returns:
        The face, with 37 landmarks whose (3,) positions are in the scan's own coordinates and units.

    Raises:
        NoFaceError: The surface holds no face.
        InputError: The source or the model cannot be read.

    Examples:
        >>> face = canthus.locate("face.ply")
        >>> tip = face.landmarks["nasal_tip"]
        >>> tip.position.shape, tip.observed, face.mm_per_unit
        ((3,), True, 1.0)
    """
    known = KnownDistance(*known_distance) if known_distance else None
    search, scan = Search(as_bundle(model), units, method, face, known, scheme.points if scheme else None), read(source)
    with one_thread(), second_core():
        found = search.face(scan, corrections)
    return replace(found, input_files=found.input_files + scheme.input_files) if scheme else found
