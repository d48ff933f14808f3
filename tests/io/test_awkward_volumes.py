"""A CT or MRI that is not as usual gives the usual landmarks, or says what is amiss."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.measure import marching_cubes
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS
from volumes import LPS_FROM_INDEX, UPRIGHT, assert_is_skin, nifti

import canthus
from canthus.geometry.rigid import lengths, move, rigid

RAS_FROM_UPRIGHT = RAS_FROM_LPS @ LPS_FROM_UPRIGHT
VOXEL_MM = (2.0, 1.9, 2.2)


@pytest.mark.parametrize("gap_mm", [3, 4])
def test_a_thermoplastic_mask_is_removed_with_a_note(head, ct, tissue, tmp_path, gap_mm):
    height_mm = ndimage.gaussian_filter(ndimage.distance_transform_edt(tissue < 0.5, VOXEL_MM), 1)
    mask = (height_mm > gap_mm) & (height_mm < gap_mm + 3) & (UPRIGHT[..., 2] > -120) & (ct > -2000)
    assert not canthus.locate(nifti(tmp_path, ct)).image_doubts
    face = canthus.locate(nifti(tmp_path, np.where(mask, np.int16(-100), ct)))
    assert_is_skin(face.scan, head, RAS_FROM_UPRIGHT)
    assert "mask over the face was removed" in face.notes[0]


def test_a_hollow_phantom_is_not_taken_for_a_mask(head, tissue, tmp_path):
    wall = tissue * ~ndimage.binary_erosion(tissue > 0.5, iterations=2, border_value=1)
    assert not len(canthus.read(nifti(tmp_path, (1040 * wall - 1000).astype(np.int16))).tracing.covering)


@pytest.mark.parametrize("scalp", [60, 110])
def test_a_scalp_that_is_far_darker_than_the_brain_is_traced(head, tissue, rng, tmp_path, scalp):
    brain = ndimage.binary_erosion(tissue > 0.9, iterations=7)
    noise = rng.normal(0, 4, (2, *tissue.shape))
    values = np.hypot(np.where(brain, 600, scalp * tissue) + noise[0], noise[1])
    assert_is_skin(canthus.read(nifti(tmp_path, values.astype(np.float32))), head, RAS_FROM_UPRIGHT, most_mm=1.0)


def test_a_halo_of_ghosts_is_not_taken_for_a_dim_scalp(mri, tmp_path):
    ghosted = mri + 0.25 * ndimage.gaussian_filter(mri, (8, 1, 1))
    usual, found = (canthus.read(nifti(tmp_path, values)).skin_level for values in (mri, ghosted))
    assert found > usual


@pytest.mark.parametrize("width_mm", [5, 8])
def test_a_face_that_was_blurred_is_not_measured(mri, tmp_path, width_mm):
    on_face = (UPRIGHT[..., 1] < 65) & (UPRIGHT[..., 2] > -60)
    with pytest.raises(canthus.NoFaceError, match=r"blurred|defaced"):
        canthus.locate(nifti(tmp_path, np.where(on_face, ndimage.gaussian_filter(mri, width_mm / 2), mri)))


@pytest.mark.parametrize("axes", [(), (1,), (2,), (0, 2)])
def test_a_head_that_contradicts_its_header_gets_a_note(mri, tmp_path, axes):
    face = canthus.locate(nifti(tmp_path, np.flip(mri, axes)))
    assert any("left and right may be swapped" in note for note in face.notes) is bool(axes)


def test_zeros_around_a_coarse_noisy_mri_change_nothing(mri, rng, tmp_path):
    coarse, lps_from_coarse = mri[::2, ::2, ::2], LPS_FROM_INDEX @ np.diag([2.0, 2, 2, 1])
    coarse = np.hypot(coarse + rng.normal(0, 40, coarse.shape), rng.normal(0, 40, coarse.shape)).astype(np.float32)
    plain = canthus.read(nifti(tmp_path, coarse, lps_from_coarse))
    padded = nifti(
        tmp_path, np.pad(coarse, ((13, 2), (0, 9), (7, 7))), lps_from_coarse @ rigid(np.eye(3), [-13, 0, -7])
    )
    assert np.quantile(KDTree(canthus.read(padded).points).query(plain.points)[0], 0.95) < 1e-3


def test_a_thresholded_head_that_is_cut_open_is_located_on_its_skin(head, tissue):
    """Its sinuses and its airway show through the cut, and so do not count as buried."""
    x, y, z = np.moveaxis(UPRIGHT, -1, 0)
    hollows = ndimage.binary_erosion(tissue > 0.9, iterations=2) & (np.hypot(x / 1.6, z + 15) < 26) & (y < 30)
    lowest = np.argmax(UPRIGHT[0, 0, :, 1] > -25)
    indices, triangles = marching_cubes(ndimage.gaussian_filter((tissue * ~hollows)[..., lowest:], 0.7), 0.5)[:2]
    scan = canthus.Scan(move(LPS_FROM_INDEX, indices + np.array([0, 0, lowest])), triangles)
    found = canthus.locate(scan, "mm").landmark_set.positions[:3]
    assert lengths(found - move(LPS_FROM_UPRIGHT, head.five[:3])).max() < 4
