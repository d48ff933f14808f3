import sys

import nibabel
import numpy as np
import pytest
import SimpleITK
from nibabel.processing import resample_from_to
from numpy.testing import assert_allclose
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, positions
from volumes import LPS_FROM_INDEX, assert_is_skin, nifti, write_series

import canthus
from canthus.geometry.rigid import from_twist, lengths, move, rigid


@pytest.mark.parametrize("name", ["a.nii", "a.NII.GZ", "a.mgz"])
def test_mri_in_ras(tmp_path, mri, head, name):
    nifti(tmp_path, mri, name=name.lower()).rename(tmp_path / name)
    scan = canthus.read(tmp_path / name)
    assert (scan.space, scan.mm_per_unit) == ("RAS", 1)
    assert_is_skin(scan, head, RAS_FROM_LPS @ LPS_FROM_UPRIGHT, 1.0)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd"])
def test_ct_in_lps_without_bone_airway_headrest_or_cut(tmp_path, ct, head, name):
    image, spacing = SimpleITK.GetImageFromArray(ct.T), lengths(LPS_FROM_INDEX[:3, :3].T)
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(LPS_FROM_INDEX[:3, 3].tolist())
    SimpleITK.WriteImage(image, tmp_path / name)
    assert_is_skin(canthus.read(tmp_path / name), head)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.nhdr", "NRRD0004\ntype: short\ndimension: 3\nsizes: 9 9 9\nencoding: raw\ndata file: ../other.raw\n"),
        ("a.mha", "NDims = 3\nDimSize = 9 9 9\nElementType = MET_SHORT\nElementDataFile = ../other.raw\n"),
    ],
)
def test_a_header_cannot_name_data_outside_its_folder(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(canthus.InputError, match="outside its own folder"):
        canthus.read(tmp_path / name)


def itk_image(values, lps_from_index):
    image, spacing = SimpleITK.GetImageFromArray(values.T), lengths(lps_from_index[:3, :3].T)
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(lps_from_index[:3, 3].tolist())
    image.SetDirection((lps_from_index[:3, :3] / spacing).ravel().tolist())
    return image


OBLIQUE = from_twist(np.array([0.3, -0.2, 0.4, 10, 20, -5]))


def test_one_oblique_head_gives_the_same_landmarks_in_three_formats(tmp_path, ct):
    lps_from_index = OBLIQUE @ LPS_FROM_INDEX
    SimpleITK.WriteImage(itk_image(ct, lps_from_index), tmp_path / "a.nrrd")
    in_ras = positions(canthus.locate(nifti(tmp_path, ct, lps_from_index)))
    for path in (tmp_path / "a.nrrd", write_series(tmp_path / "dicom", ct, lps_from_index)):
        assert lengths(positions(canthus.locate(path)) - move(RAS_FROM_LPS, in_ras))[:19].max() < 0.5  # the chin is cut


def test_simpleitk_resamples_one_volume_onto_another_with_our_tfm(run, tmp_path, ct):
    moving, fixed = nifti(tmp_path, ct, OBLIQUE @ LPS_FROM_INDEX), itk_image(ct, LPS_FROM_INDEX)
    SimpleITK.WriteImage(fixed, tmp_path / "b.nrrd")
    assert run("register", moving, "b.nrrd", "-o", "t.tfm").status == 0
    moved = SimpleITK.Resample(SimpleITK.ReadImage(moving), fixed, SimpleITK.ReadTransform(tmp_path / "t.tfm"))
    assert np.abs(SimpleITK.GetArrayFromImage(moved).T - ct)[2:-2, 2:-2, 2:-2].mean() < 15


def test_a_truncated_or_oversized_volume_is_refused(tmp_path, mri):
    path = nifti(tmp_path, mri)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(canthus.InputError, match=r"a\.nii: .*truncated"):
        canthus.read(path)
    header = nibabel.load(path).header
    header.set_data_shape((4000, 4000, 4000))
    path.write_bytes(header.binaryblock + bytes(100))
    with pytest.raises(canthus.InputError, match="over the limit"):
        canthus.read(path)


def test_a_freesurfer_surface_is_known_by_its_bytes(tmp_path, mesh):
    nibabel.freesurfer.write_geometry(tmp_path / "outer_skin", mesh.points, mesh.triangles)
    scan = canthus.read(tmp_path / "outer_skin")
    assert_allclose(scan.points[scan.triangles], mesh.points[mesh.triangles], atol=1e-4)
    assert scan.space == "RAS"


def test_a_missing_extra_gives_its_install_command(run, tmp_path, monkeypatch):
    nifti(tmp_path, np.zeros((9, 9, 9), np.float32))
    monkeypatch.delitem(sys.modules, "canthus.io.volumes.nifti", raising=False)
    monkeypatch.setitem(sys.modules, "nibabel", None)
    status, _, err = run("locate", "a.nii")
    assert status == 2
    assert 'pip install "canthus[volumes]"' in err


def nrrd(folder, values, *fields):
    header = ["NRRD0004", "type: short", "dimension: 3", "sizes: 30 28 26", "endian: little", "encoding: raw", *fields]
    (folder / "a.nrrd").write_bytes("\n".join([*header, "\n"]).encode() + values.tobytes("F"))
    return folder / "a.nrrd"


def test_a_nrrds_space_units_count(tmp_path, ball):
    expected = canthus.read(nrrd(tmp_path, ball, "space: LPS", "space directions: (2,0,0) (0,2,0) (0,0,2)")).points
    in_cm = ("space: LPS", "space directions: (.2,0,0) (0,.2,0) (0,0,.2)", 'space units: "cm" "cm" "cm"')
    assert_allclose(canthus.read(nrrd(tmp_path, ball, *in_cm)).points, expected, atol=1e-3)


def test_a_volume_with_no_orientation_is_refused(tmp_path, ball):
    (tmp_path / "a.mha").write_bytes(
        b"NDims = 3\nDimSize = 30 28 26\nElementType = MET_SHORT\nElementDataFile = LOCAL\n" + ball.tobytes("F")
    )
    for path in (nrrd(tmp_path, ball, "spacings: 2 2 2"), tmp_path / "a.mha"):
        with pytest.raises(canthus.InputError, match="left and right are unknown"):
            canthus.read(path)


@pytest.mark.parametrize("sform_code", [1, 2])
def test_slicers_frame_is_the_one_that_itk_reads(tmp_path, ball, sform_code):
    image, sform = nibabel.Nifti1Image(ball, None), OBLIQUE @ LPS_FROM_INDEX
    image.set_qform(LPS_FROM_INDEX, code=1)
    image.set_sform(sform, code=sform_code)
    image.to_filename(tmp_path / "a.nii")
    shown = SimpleITK.ReadImage(tmp_path / "a.nii").TransformIndexToPhysicalPoint((3, 4, 5))
    frame = canthus.read(tmp_path / "a.nii").frame()
    assert_allclose(move(frame.slicer_from_own @ sform, np.array([3, 4, 5])), shown, atol=1e-3)


def test_an_unconformed_mgz_has_the_surface_ras_of_its_conformed_twin(tmp_path, ball):
    raw = nibabel.MGHImage(ball, OBLIQUE @ LPS_FROM_INDEX)
    left_down_forward = np.array([[-2.0, 0, 0], [0, 0, 2], [0, -2, 0]])
    grid = (40, 40, 40), rigid(left_down_forward, raw.header["Pxyz_c"] - left_down_forward @ [20, 20, 20])
    raw.to_filename(tmp_path / "raw.mgz")
    resample_from_to(raw, grid, order=0, cval=-1000, out_class=nibabel.MGHImage).to_filename(tmp_path / "T1.mgz")
    found, expected = (canthus.read(tmp_path / name).freesurfer_from_scan for name in ("raw.mgz", "T1.mgz"))
    assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha"])
def test_a_small_file_that_claims_a_huge_volume_is_refused_before_the_memory_is_taken(tmp_path, name):
    header = nibabel.Nifti1Image(np.zeros((4, 4, 4), np.int16), np.eye(4)).header
    header.set_data_shape((1000, 1000, 1000))
    start = {
        "a.nrrd": b"NRRD0004\ntype: short\ndimension: 3\nsizes: 1000 1000 1000\nendian: little\nencoding: gzip\n\n",
        "a.mha": b"NDims = 3\nDimSize = 1000 1000 1000\nElementType = MET_SHORT\nElementDataFile = LOCAL\n",
    }.get(name, header.binaryblock)
    with nibabel.openers.ImageOpener(tmp_path / name, "wb") as file:
        file.write(start + bytes(200))
    with pytest.raises(canthus.InputError, match=r"truncated: .* that its header declares"):
        canthus.read(tmp_path / name)
