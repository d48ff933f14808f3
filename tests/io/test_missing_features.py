"""Volumes that show only part of a face, or none."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS
from volumes import LPS_FROM_INDEX, UPRIGHT, nifti

import canthus
from canthus.geometry.rigid import lengths, move, rigid, scaling


def erased(values, where):
    return np.where(where, np.float32(0), values)


@pytest.mark.parametrize("kind", ["notch", "shear", "eyes kept", "brain"])
def test_a_defaced_or_stripped_volume_has_no_face(tmp_path, mri, tissue, kind):
    x, y, z = np.moveaxis(UPRIGHT, -1, 0)
    base = 10 + (x / 14) ** 2 + ((z + 110) / 20) ** 2  # a brain tapers; a flat end is the field of view's
    gone = {
        "notch": (y < 52) & (z > -40),
        "shear": z - 0.8 * y > -45,
        "eyes kept": (y < 24) & (z > -45),
        "brain": ~ndimage.binary_erosion(tissue > 0.5, iterations=7) | (y < base),
    }[kind]
    with pytest.raises(canthus.NoFaceError, match="defaced or skull-stripped"):
        canthus.locate(nifti(tmp_path, erased(mri, gone)))


@pytest.mark.parametrize("ending", ["box", "padded", "oblique", "masked background"])
def test_a_volume_that_ends_above_the_nose_tip_is_located(tmp_path, mri, tissue, head, ending):
    _, y, z = np.moveaxis(UPRIGHT, -1, 0)
    first, lps_from_index = 40, LPS_FROM_INDEX
    if ending == "box":
        values, lps_from_index = mri[..., first:], LPS_FROM_INDEX @ rigid(np.eye(3), [0, 0, first])
    else:
        values = erased(mri, y < 8 + 0.2 * z * (ending == "oblique"))
        values = erased(values, (tissue == 0) & (ending == "masked background"))
    scan = canthus.read(nifti(tmp_path, values, lps_from_index))
    face, truth = canthus.locate(scan), move(RAS_FROM_LPS @ LPS_FROM_UPRIGHT, head.five)
    assert not face.landmarks["nasal_tip"].observed
    assert lengths(face.landmarks["left_outer_canthus"].position - truth[1]) < 3.5
    assert KDTree(scan.points).query(move(RAS_FROM_LPS @ LPS_FROM_UPRIGHT, np.array([0, 0, -45])))[0] > 25


def test_an_empty_volume_has_no_face(tmp_path):
    with pytest.raises(canthus.NoFaceError, match="no head"):
        canthus.read(nifti(tmp_path, np.zeros((20, 20, 20), np.float32)))


def test_a_wrong_unit_is_not_blamed_on_defacing(tmp_path, mri):
    with pytest.raises(canthus.NoFaceError, match="taken to be cm, though the file's is mm"):
        canthus.locate(nifti(tmp_path, mri), "cm")
    with pytest.raises(canthus.NoFaceError, match="voxel size or unit is wrong"):
        canthus.locate(nifti(tmp_path, mri, scaling(0.45) @ LPS_FROM_INDEX))
    with pytest.raises(canthus.InputError, match="voxel size or their unit is wrong"):
        canthus.locate(nifti(tmp_path, mri, scaling(0.001) @ LPS_FROM_INDEX))


def test_a_volume_with_no_head_gets_its_reports(run, tmp_path):
    nifti(tmp_path, np.zeros((20, 20, 20), np.float32))
    assert run("locate", "a.nii", "-o", "a.html", "-o", "a.png").status == 3
    assert "no head" in (tmp_path / "a.html").read_text("utf-8")
    assert (tmp_path / "a.png").exists()
