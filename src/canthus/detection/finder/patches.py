"""The finder's input: a polar height map of the surface around each seed point."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from canthus.detection.bundle.settings import PatchSettings
from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import perpendiculars

_HEIGHT_UNIT_MM = 12.0
_PLANE_WIDTH_MM = 22.0


@dataclass(frozen=True, eq=False)
class Patches:
    seeds: Floats
    """(S, 3)"""
    axes: Floats
    """(S, 3, 3), rows: where sector 0 starts, a quarter turn on, and the normal on an arbitrary side."""
    maps: Floats
    """(S, 2, rings, sectors): height above the seed, and 1 where the cell holds surface."""


def describe(cloud: KDTree, seeds: Floats, settings: PatchSettings) -> Patches:
    """Fit a plane at each seed, which must be a point of the cloud, and bin the heights around it."""
    pairs = KDTree(seeds).sparse_distance_matrix(cloud, settings.radius_mm, output_type="ndarray")
    pairs = pairs[np.argsort(pairs["i"].astype(np.min_scalar_type(len(seeds))), kind="stable")]
    owner, counts = pairs["i"], np.bincount(pairs["i"])
    offsets = (cloud.data.take(pairs["j"], axis=0) - seeds.repeat(counts, axis=0)).astype(np.float32)
    weights = np.exp(-0.5 * (pairs["v"].astype(np.float32) / _PLANE_WIDTH_MM) ** 2)
    ends = np.cumsum(counts)
    spans = [slice(start, end) for start, end in zip(ends - counts, ends, strict=True)]

    normals = np.linalg.eigh(np.array([_scatter(offsets[span], weights[span]) for span in spans]))[1][:, :, 0]
    axes = np.stack([*perpendiculars(normals), normals], axis=1)
    x, y, height = np.hstack([frame @ offsets[span].T for frame, span in zip(axes, spans, strict=True)])

    # The power widens the inner rings, whose cells would otherwise be too small to hold a point.
    ring = ((np.sqrt(x * x + y * y) / settings.radius_mm) ** 1.3 * settings.rings).astype(np.int32)
    sector = np.floor(np.arctan2(y, x) * (settings.sectors / (2 * np.pi))).astype(np.int32) % settings.sectors
    cell = (owner * settings.rings + np.minimum(ring, settings.rings - 1)) * settings.sectors + sector
    shape = (len(seeds), settings.rings, settings.sectors)
    filled, summed = (np.bincount(cell, values, np.prod(shape)).reshape(shape) for values in (None, height))
    maps = np.stack([summed / np.maximum(filled, 1) / _HEIGHT_UNIT_MM, filled > 0], axis=1, dtype=np.float32)
    return Patches(seeds, axes, maps)


def _scatter(offsets: Floats, weights: Floats) -> Floats:
    total = weights @ offsets
    scatter: Floats = offsets.T * weights @ offsets - total[:, None] * total / weights.sum()
    return scatter


def turned_maps(maps: Floats, turns: Indices) -> Floats:
    """Each of S maps as seen in each of its (S, T) turns, flattened to (S, T, 2 * rings * sectors).

    Turn t below `sectors` starts at sector t. Turn `sectors` + t does so from the other side of the surface.
    """
    count, _, rings, sectors = maps.shape
    from_behind = maps[..., ::-1] * np.array([-1, 1], np.float32)[:, None, None]
    sides = np.stack([maps, from_behind], axis=1).reshape(count, 2, 2 * rings, sectors)
    every_turn = np.lib.stride_tricks.sliding_window_view(np.concatenate([sides, sides], axis=3), sectors, axis=3)
    turned: Floats = every_turn[np.arange(count)[:, None], turns // sectors, :, turns % sectors]
    return turned.reshape(*turns.shape, -1)


def turned_axes(axes: Floats, turns: Indices, sectors: int) -> Floats:
    """The (S, 3, 3) axes that go with one turn of each patch."""
    side = np.where(turns < sectors, 1, -1)[:, None]
    angle = (turns % sectors * (2 * np.pi / sectors))[:, None]
    first, second, normal = axes[:, 0], side * axes[:, 1], side * axes[:, 2]
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos * first + sin * second, cos * second - sin * first, normal], axis=1)
