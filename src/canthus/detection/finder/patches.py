"""The finder's input: a polar height map of the surface around each seed point."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from canthus.geometry.arrays import Floats, Indices
from canthus.geometry.rigid import perpendiculars
from canthus.model.settings import PatchSettings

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
    owners = pairs["i"].astype(np.min_scalar_type(len(seeds)))
    members, counts = pairs["j"].take(np.argsort(owners, kind="stable")), np.bincount(owners)
    offsets = np.empty((3, len(members)), np.float32)  # each seed's points lie together, along the last axis
    np.subtract(cloud.data.take(members, axis=0).T, seeds.T.repeat(counts, axis=1), out=offsets, casting="same_kind")

    normals = np.linalg.eigh(_scatters(offsets, np.cumsum(counts) - counts))[1][:, :, 0]
    axes = np.stack([*perpendiculars(normals), normals], axis=1)
    x, y, height = (np.einsum("dp,dp->p", axis.T.repeat(counts, axis=1), offsets) for axis in axes.swapaxes(0, 1))

    # The power widens the inner rings, whose cells would otherwise be too small to hold a point.
    ring = ((np.sqrt(x * x + y * y) / settings.radius_mm) ** 1.3 * settings.rings).astype(np.int32)
    sector = np.floor(np.arctan2(y, x) * (settings.sectors / (2 * np.pi))).astype(np.int32) % settings.sectors
    owner = np.arange(len(seeds)).repeat(counts)
    cell = (owner * settings.rings + np.minimum(ring, settings.rings - 1)) * settings.sectors + sector
    shape = (len(seeds), settings.rings, settings.sectors)
    filled, summed = (np.bincount(cell, values, np.prod(shape)).reshape(shape) for values in (None, height))
    maps = np.stack([summed / np.maximum(filled, 1) / _HEIGHT_UNIT_MM, filled > 0], axis=1, dtype=np.float32)
    return Patches(seeds, axes, maps)


def _scatters(offsets: Floats, starts: Indices) -> Floats:
    """(S, 3, 3): of the runs of the (3, P) offsets that begin at `starts`. Nearer points weigh more."""
    weights = np.exp(np.einsum("dp,dp->p", offsets, offsets) * np.float32(-0.5 / _PLANE_WIDTH_MM**2))
    weighted = offsets * weights
    totals = np.add.reduceat(weighted, starts, axis=1)
    squares = np.stack([np.add.reduceat(weighted * column, starts, axis=1) for column in offsets])
    scatters: Floats = squares - totals[:, None] * totals / np.add.reduceat(weights, starts)
    return scatters.transpose(2, 0, 1)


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
