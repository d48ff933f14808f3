"""What scanners do to a surface: see one side, blur, add noise, sample unevenly and lose parts."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation

from canthus.geometry.arrays import Floats
from canthus.geometry.rigid import lengths, normalised
from canthus.geometry.sampling import ball_order, grid_cells, group_means, unhidden
from canthus.synthetic.fields import log_uniform, smooth_noise
from canthus.synthetic.surface import Surface

FACE_RADIUS_MM = 100.0
"""A share of lost surface is a share of what lies this close to the middle of the face."""


def camera_axes(yaw_deg: float, pitch_deg: float) -> Floats:
    """Columns: the camera's x, its y, and the direction from the face to the camera."""
    return Rotation.from_euler("YX", [yaw_deg, pitch_deg], degrees=True).as_matrix()


def single_view(surface: Surface, camera: Floats, spacing_mm: float, grazing: float = 0.1) -> Surface:
    """What one camera sees. Skin whose slant has a cosine under `grazing` gives no return."""
    facing = surface.normals @ camera[:, 2]
    surface = surface.where((facing > grazing) | (facing == 0))
    return surface.where(unhidden(surface.points @ camera, 2 * spacing_mm, 4 * spacing_mm))


def blurred(surface: Surface, camera: Floats, width_mm: float) -> Surface:
    """Smooth a single view's depth as consumer depth cameras do, but not across steps."""
    change = _to_smooth_depth_mm(surface, camera, width_mm)
    return surface.shifted(np.outer(np.where(np.abs(change) < 2.5 * width_mm, change, 0), camera[:, 2]))


def _to_smooth_depth_mm(surface: Surface, camera: Floats, width_mm: float) -> Floats:
    """Return how far each point of a single view must move toward the camera to lie on its blurred depth."""
    local = surface.points @ camera
    pixels = (local[:, :2] - local[:, :2].min(axis=0)) / width_mm
    sums = np.zeros((2, *(pixels.max(axis=0).astype(int) + 1)))
    np.add.at(sums[0], tuple(pixels.astype(int).T), local[:, 2])
    np.add.at(sums[1], tuple(pixels.astype(int).T), 1.0)
    depth, count = (map_coordinates(gaussian_filter(s, 0.9), pixels.T - 0.5, order=1, mode="nearest") for s in sums)
    change_mm: Floats = depth / count - local[:, 2]
    return change_mm


def with_time_of_flight_bias(surface: Surface, rng: Generator, camera: Floats) -> Surface:
    """Light that bounces in a hollow or scatters in the lens changes the relief; slant and range shift the depth."""
    by_relief_mm = _to_smooth_depth_mm(surface, camera, rng.uniform(7, 18)).clip(-15, 15) * rng.uniform(-0.15, 0.25)
    by_slant_mm = (1 - np.abs(surface.normals @ camera[:, 2])) * rng.uniform(-3.5, 1.5)
    by_range_mm = np.sin(surface.points @ camera[:, 2] / rng.uniform(25, 80) + rng.uniform(0, 7)) * rng.uniform(0, 1)
    bias_mm = by_relief_mm + by_slant_mm + by_range_mm
    # Its mean moves the face whole, and is part of the camera's own coordinates.
    return surface.shifted(np.outer(bias_mm - bias_mm.mean(), camera[:, 2]))


def in_pixels(surface: Surface, camera: Floats, pixel_mm: float) -> Surface:
    """Average a single view over each of a depth camera's pixels."""
    pixels = grid_cells(surface.points @ camera[:, :2], pixel_mm)
    is_skin = group_means(pixels, 1.0 * surface.is_skin[:, None])[:, 0] > 0.5
    return Surface(group_means(pixels, surface.points), normalised(group_means(pixels, surface.normals)), is_skin)


def noisy(surface: Surface, rng: Generator, noise_mm: float, camera: Floats | None = None) -> Surface:
    """White noise plus ripples, along the line of sight if there is one."""
    ripples = smooth_noise(rng, surface.points, log_uniform(rng, 2.5, 10), waves=12) * rng.uniform(0, 0.5)
    heights = noise_mm * (rng.normal(size=(len(surface), 1)) + ripples)
    if camera is None:
        return surface.shifted(surface.normals * heights)
    if rng.random() < 0.2:
        depth, step_mm = surface.points @ camera[:, 2:], 2.5 * noise_mm
        heights = np.round((depth + heights / 2) / step_mm) * step_mm - depth
    return surface.shifted(heights * camera[:, 2])


def bowled(surface: Surface, rng: Generator, camera: Floats) -> Surface:
    """A depth camera's calibration bends a flat wall into a bowl or a saddle, by about 2 mm at the face's edge."""
    across, up = (surface.points @ camera[:, :2] / 80 + rng.normal(0, 0.1, 2)).T
    depth_mm = rng.uniform(-2, 2) * (across**2 + up**2) + rng.normal(0, 0.4, 2) @ [across**2 - up**2, across * up]
    return surface.shifted(np.outer(depth_mm, camera[:, 2]))


def warped(surface: Surface, rng: Generator) -> Surface:
    """Smoothly, by up to about a millimetre along each axis, as photogrammetry and fused depth frames are."""
    return surface.shifted(smooth_noise(rng, surface.points, log_uniform(rng, 25, 90), 3) * rng.uniform(0.15, 0.7))


def thinned(surface: Surface, rng: Generator, share: float) -> Surface:
    """Keep about `share` of the points, more in some places than in others."""
    unevenness = smooth_noise(rng, surface.points, 40, waves=6)[:, 0] * rng.uniform(0, 0.7)
    return surface.where(rng.random(len(surface)) < share * np.exp(unevenness))


def _lose(surface: Surface, order: Floats, share: float) -> Surface:
    """Remove points, lowest `order` first, until `share` of the face has gone."""
    on_face = lengths(surface.points) < FACE_RADIUS_MM
    return surface.where(order >= np.quantile(order[on_face], share)) if on_face.any() else surface


def spherical_hole(surface: Surface, rng: Generator, share: float) -> Surface:
    """The paper's local loss (section 2.2): a ball about a random point of the face."""
    centre = int(np.argmax(rng.random(len(surface)) * (lengths(surface.points) < FACE_RADIUS_MM)))
    return _lose(surface, ball_order(surface.points, centre), share)


def irregular_holes(surface: Surface, rng: Generator, share: float) -> Surface:
    return _lose(surface, smooth_noise(rng, surface.points, log_uniform(rng, 10, 45), waves=10)[:, 0], share)


def cut_field_of_view(surface: Surface, rng: Generator, share: float) -> Surface:
    """Cut by a plane: most often from below, as a brain MRI is."""
    inward = np.array([[0, 1, 0], [0, 1, 0], [0, -1, 0], [1, 0, 0], [-1, 0, 0]])[rng.integers(5)]
    return _lose(surface, surface.points @ normalised(inward + rng.normal(0, 0.2, 3)), share)
