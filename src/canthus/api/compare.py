"""`canthus.compare`"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from canthus.analysis.change import STABLE_REGIONS, Change, vertices_in
from canthus.analysis.shape import FaceShape
from canthus.analysis.superimpose import superimpose
from canthus.api.locate import locate
from canthus.api.measure import as_protocol, measure_located
from canthus.api.scheme import Scheme
from canthus.api.sides import as_scan_or_face, states_its_unit
from canthus.api.sources import FilePath, Model, Source, as_bundle, files_among
from canthus.detection.face import Face
from canthus.detection.scale import units_of_each
from canthus.errors import UsageError
from canthus.registration.register import register_sides
from canthus.registration.request import Request
from canthus.registration.side import located_side
from canthus.system.threads import one_thread
from canthus.units import Units


def compare(
    before: Source | Face,
    after: Source | Face,
    units: Units = "auto",
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    tolerance_mm: float | None = None,
    same_person: bool = False,
    force: bool = False,
    definitions: FilePath | Sequence[FilePath] = (),
    scheme: Scheme | None = None,
    corrections: FilePath | None = None,
    model: Model = None,
) -> Change:
    """Superimpose two scans of one face, and measure what changed.

    Args:
        before: As for `locate`, or a `Face` from it. Regions and results are in its coordinates.
        after: The same.
        units: As for `register`.
        include: The regions that did not change, to superimpose on. By default, the forehead and the nose's bridge.
        exclude: Regions to leave out of those.
        tolerance_mm: As for `register`.
        same_person: As for `register`.
        force: Give volumes and displacements even if the superimposition is not trusted.
        definitions: TOML files of your own measurements.
        scheme: Your own landmarks.
        corrections: As for `locate`.
        model: A bundle, or its folder.

    Returns:
        The change by region, by landmark and by measurement, with the verdict on the superimposition.

    Raises:
        NoFaceError: A scan holds no face.

    Examples:
        >>> change = canthus.compare("before.ply", "after.ply")
        >>> change.trusted, change.volume_ml("chin") > 1
        (True, True)
        >>> change.displacements["pogonion"].move_mm.shape
        (3,)
    """
    sources, bundle = (as_scan_or_face(before), as_scan_or_face(after)), as_bundle(model)
    locate_one = partial(locate, scheme=scheme, corrections=corrections, model=bundle)
    first, second = (
        source if isinstance(source, Face) else locate_one(source, own_units)
        for source, own_units in zip(sources, units_of_each(units, *map(states_its_unit, sources)), strict=True)
    )
    if first.bundle.sha256 != second.bundle.sha256:
        raise UsageError("the two faces were located with different models")
    include, protocol = include or STABLE_REGIONS, as_protocol(definitions, None, first.landmark_names)
    request = Request(
        include=include,
        exclude=exclude,
        tolerance_mm=tolerance_mm,
        same_person=same_person,
        is_one_scanner=first.scan.kind == second.scan.kind,
    )
    with one_thread():
        registration = register_sides(located_side(second), located_side(first), request, first.bundle.calibration)
        registration = replace(
            registration, input_files=files_among(first, second), weights_sha256=first.weights_sha256
        )
        shapes = FaceShape.of(first), FaceShape.of(second)
        is_stable = vertices_in(first, shapes[0], include, exclude)
        return Change(
            before=first,
            after=second,
            registration=registration,
            is_forced=force,
            shapes=shapes,
            measured=(measure_located(first, shapes[0], protocol), measure_located(second, shapes[1], protocol)),
            gap=superimpose(first, shapes[0], second, registration.matrix, is_stable),
            input_files=files_among(first, second, definitions),
            weights_sha256=first.weights_sha256,
        )
