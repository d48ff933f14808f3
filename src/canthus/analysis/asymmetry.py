"""How a face differs from its mirror image in the midsagittal plane."""

from dataclasses import dataclass

import numpy as np

from canthus.analysis.shape import FaceShape
from canthus.geometry.arrays import Floats, Mask
from canthus.geometry.mesh import vertex_areas, vertex_normals
from canthus.geometry.nearest import nearest_on_mesh
from canthus.geometry.rigid import dots, lengths, normalised
from canthus.landmarks import ACROSS_MIDLINE
from canthus.model.surface_model import SurfaceModel
from canthus.registration.regions import NAMED

REGIONS = ("face", "forehead", "eyes", "nose", "cheeks", "lips", "chin", "jaw")
# Patches of the mean face: a centre and a radius in millimetres.
PARTS = {"nose": ((0, -2, 24), 17.0), "chin": ((0, -66, -6), 22.0)}

_LEAST_SHOWN_SHARE = 0.5
_MIRROR_REACH_MM = 20.0  # beyond a patch, for its mirror image to land on
_SHIFT_STEPS = 5


@dataclass(frozen=True, eq=False)
class Asymmetry:
    plane: Floats
    """(4,): the midsagittal plane in the scan's own coordinates: a unit normal to the left, and an offset."""
    heights_mm: Floats
    """How far each vertex of the fitted surface stands out from its twin. NaN unless both were scanned."""
    rms_mm: dict[str, float | None]
    """By region. None where under half shows on both sides."""
    deviations_mm: dict[str, float | None]
    """How far the nose and the chin lie to the subject's left of the plane; to the right is negative."""


def asymmetry_of(shape: FaceShape, surface: SurfaceModel) -> Asymmetry:
    vertices_mm, twins = shape.vertices_mm.astype(float), surface.mirror_vertices
    normals, is_paired = vertex_normals(vertices_mm, surface.triangles), shape.observed & shape.observed[twins]
    # Along the mean of the two normals, a slip between the twins adds no height, even on a curve.
    mean_normals = normalised(normals + normals[twins] * ACROSS_MIDLINE)
    heights_mm = dots(vertices_mm - vertices_mm[twins] * ACROSS_MIDLINE, mean_normals)
    heights_mm = surface.smoothed(np.where(is_paired, heights_mm, np.nan))

    areas_mm2, (x, y, z) = vertex_areas(vertices_mm, surface.triangles), surface.mean.T
    rms_mm: dict[str, float | None] = {}
    for region in REGIONS:
        is_in = NAMED[region](np.abs(x), y, z) if region in NAMED else np.ones(len(x), bool)
        is_used = is_in & is_paired
        shows = areas_mm2[is_used].sum() > _LEAST_SHOWN_SHARE * areas_mm2[is_in].sum()
        rms_mm[region] = (
            float(np.sqrt(np.average(heights_mm[is_used] ** 2, weights=areas_mm2[is_used]))) if shows else None
        )

    plane = shape.level_from_scan[0]
    return Asymmetry(
        plane=plane / lengths(plane[:3]),
        heights_mm=heights_mm,
        rms_mm=rms_mm,
        deviations_mm={part: _deviation_mm(part, vertices_mm, normals, surface, is_paired) for part in PARTS},
    )


def _deviation_mm(
    part: str, vertices_mm: Floats, normals: Floats, surface: SurfaceModel, is_paired: Mask
) -> float | None:
    """The x of the parallel plane in which this part best mirrors itself. That is steadier than any one landmark."""
    centre_mm, radius_mm = PARTS[part]
    reach_mm = lengths(surface.mean - centre_mm)
    is_used = (reach_mm < radius_mm) & is_paired
    if is_used.sum() <= _LEAST_SHOWN_SHARE * np.sum(reach_mm < radius_mm):
        return None
    triangles = surface.triangles[(reach_mm < radius_mm + _MIRROR_REACH_MM)[surface.triangles].all(axis=1)]
    shift_mm = float(vertices_mm[is_used, 0].mean())
    for _ in range(_SHIFT_STEPS):
        mirrored_mm = vertices_mm[is_used] * ACROSS_MIDLINE + [2 * shift_mm, 0, 0]
        feet = nearest_on_mesh(vertices_mm, triangles, mirrored_mm, probe_spacing=5.0)
        gaps_mm, slopes = dots(feet.of(vertices_mm) - mirrored_mm, feet.of(normals)), 2 * feet.of(normals)[:, 0]
        shift_mm += float(slopes @ gaps_mm / (slopes @ slopes))
    return shift_mm
