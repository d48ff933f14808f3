import shutil
import sys

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
from nibabel.processing import resample_from_to
from numpy.testing import assert_allclose
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, RLELossless, generate_uid
from scipy import ndimage
from scipy.spatial import KDTree
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, five_error, positions

import canthus
from canthus.geometry.rigid import from_twist, lengths, move, rigid, scaling
from canthus.synthetic.surface import sample_skin
from canthus.synthetic.voxeliser import tissue_share

SHAPE = (112, 136, 120)  # across, back, up
LPS_FROM_INDEX = LPS_FROM_UPRIGHT @ rigid(np.array([[2.0, 0, 0], [0, 0, 2.2], [0, -1.9, 0]]), [-111, -80, 50])
UPRIGHT_FROM_INDEX = np.linalg.inv(LPS_FROM_UPRIGHT) @ LPS_FROM_INDEX
UPRIGHT = move(UPRIGHT_FROM_INDEX, np.moveaxis(np.indices(SHAPE), 0, -1))
PATIENT = "Private^Name"


@pytest.fixture(scope="module")
def tissue(head):
    return tissue_share(head, UPRIGHT_FROM_INDEX, SHAPE)


@pytest.fixture(scope="module")
def ct(tissue):
    """With a skull, an airway that the scan cuts through, a headrest that touches, and padding."""
    x, y, z = np.moveaxis(UPRIGHT, -1, 0)
    values = 1040 * tissue - 1000
    values[ndimage.binary_erosion(tissue > 0.9, iterations=3) & ~ndimage.binary_erosion(tissue > 0.9, iterations=6)] = (
        1200
    )
    values[(np.hypot(x, z + 95) < 12) & (y < 0)] = -1000
    values[np.abs(z - z[tissue > 0.5].min() + 1) < 3] = 300
    values += np.random.default_rng(0).normal(0, 10, SHAPE)
    values[np.hypot(x, z + 80) > 150] = -3024
    return values.astype(np.int16)


@pytest.fixture(scope="module")
def mri(tissue):
    """With a dark skull, a bias field, and Rician noise."""
    skull = ndimage.binary_erosion(tissue > 0.9, iterations=3) & ~ndimage.binary_erosion(tissue > 0.9, iterations=6)
    signal = 400 * tissue * ~skull * (1 + UPRIGHT[..., 0] / 500)
    noise = np.random.default_rng(0).normal(0, 10, (2, *SHAPE))
    return np.hypot(signal + noise[0], noise[1]).astype(np.float32)


def nifti(folder, values, lps_from_index=LPS_FROM_INDEX, name="a.nii"):
    kind = nibabel.MGHImage if name.endswith("mgz") else nibabel.Nifti1Image
    nibabel.save(kind(values, RAS_FROM_LPS @ lps_from_index), folder / name)
    return folder / name


def assert_is_skin(scan, head, world_from_upright=LPS_FROM_UPRIGHT, most_mm=0.7):
    skin = sample_skin(head, np.random.default_rng(0), 0.7).points
    distances_mm = KDTree(move(world_from_upright, skin)).query(scan.points)[0]
    assert np.median(distances_mm) < most_mm
    assert np.mean(distances_mm > 6) < 0.015
    assert KDTree(scan.points).query(move(world_from_upright, head.landmarks[:19]))[0].max() < 4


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


def dataset(pixels, series, storage=CTImageStorage):
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    header.update({"SOPClassUID": storage, "SOPInstanceUID": generate_uid(), "SeriesInstanceUID": series})
    header.update({"Modality": "CT", "PatientName": PATIENT, "SeriesDescription": PATIENT, "StudyInstanceUID": "1.2.3"})
    header.set_pixel_data(np.ascontiguousarray(pixels), "MONOCHROME2", 16)
    return header


def item(**fields):
    entry = Dataset()
    entry.update(fields)
    return [entry]


def geometry(lps_from_index, index):
    across, down = lps_from_index[:3, :2].T
    return (
        {"ImagePositionPatient": move(lps_from_index, np.array([0, 0, index])).round(5).tolist()},
        {"ImageOrientationPatient": np.r_[across / lengths(across), down / lengths(down)].round(8).tolist()},
        {"PixelSpacing": [round(lengths(down), 6), round(lengths(across), 6)]},
    )


def write_series(folder, values, lps_from_index=LPS_FROM_INDEX, slices=None, compress=False, **tags):
    folder.mkdir(parents=True, exist_ok=True)
    series = generate_uid()
    for index in slices or range(values.shape[2]):
        header = dataset(values[..., index].T + np.int16(1024), series)
        header.update({"RescaleIntercept": -1024, "RescaleSlope": 1} | tags)
        for fields in geometry(lps_from_index, index):
            header.update(fields)
        if compress:
            header.compress(RLELossless, encoding_plugin="pydicom")
        # No extension, and no order in the names.
        header.save_as(folder / header.SOPInstanceUID[-12:].replace(".", ""), enforce_file_format=True)
    return folder


@pytest.mark.parametrize(
    ("sign", "tags"),
    [
        (1, {"EchoNumbers": [1, 2]}),
        (1, {"PhotometricInterpretation": "MONOCHROME1"}),
        (-1, {"PhotometricInterpretation": "MONOCHROME1"}),
    ],
)
def test_dicom_with_two_echo_numbers_or_with_white_air(tmp_path, tissue, head, sign, tags):
    scan = canthus.read(write_series(tmp_path, (sign * (1000 * tissue - 500)).astype(np.int16), **tags))
    assert five_error(canthus.locate(scan), move(LPS_FROM_UPRIGHT, head.five)) < 2
    assert scan.skin_level == pytest.approx(0, abs=30)


def test_a_zipped_study_with_a_stray_text_file_reads_as_its_folder_does(tmp_path, ct):
    write_series(tmp_path / "disc/head", ct)
    write_series(tmp_path / "disc/scout", ct, slices=range(2))
    (tmp_path / "disc/Version.txt").write_text("viewer 1.0", "utf-8")
    zipped = shutil.make_archive(tmp_path / "study", "zip", tmp_path / "disc")
    assert np.array_equal(canthus.read(zipped).points, canthus.read(tmp_path / "disc").points)


def test_dicom_from_a_tilted_gantry_with_uneven_compressed_slices(tmp_path, head):
    tilt = from_twist(np.radians([15, 0, 0, 0, 0, 0]))[:3, :3]
    sheared = LPS_FROM_INDEX.copy()
    sheared[:3, 1], sheared[2, 3] = tilt @ sheared[:3, 1], sheared[2, 3] - 25
    values = 1040 * tissue_share(head, np.linalg.inv(LPS_FROM_UPRIGHT) @ sheared, SHAPE) - 1000
    write_series(tmp_path, values.astype(np.int16), sheared, [*range(80), *range(81, 120, 2)], compress=True)
    (tmp_path / "README.txt").write_text("not an image")
    assert five_error(canthus.locate(tmp_path), move(LPS_FROM_UPRIGHT, head.five)) < 2


@pytest.mark.parametrize("codec", ["JPEG", "JPEG2000"])
def test_lossless_jpeg_dicom(tmp_path, ct, head, codec):
    series = generate_uid()
    for index in range(SHAPE[2]):
        path = tmp_path / f"{index}.dcm"
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(ct[..., index].T), path, True, compressor=codec)
        header = pydicom.dcmread(path)
        assert header.file_meta.TransferSyntaxUID.is_compressed
        header.SeriesInstanceUID = series
        for fields in geometry(LPS_FROM_INDEX, index):
            header.update(fields)
        header.save_as(path)
    assert_is_skin(canthus.read(tmp_path), head)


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


def test_multi_frame_dicom(tmp_path, ct, head):
    header = dataset(ct.T, generate_uid(), EnhancedCTImageStorage)
    _, orientation, spacing = geometry(LPS_FROM_INDEX, 0)
    header.SharedFunctionalGroupsSequence = item(
        PlaneOrientationSequence=item(**orientation), PixelMeasuresSequence=item(**spacing)
    )
    header.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=item(**geometry(LPS_FROM_INDEX, index)[0]))[0] for index in range(SHAPE[2])
    ]
    header.save_as(tmp_path / "IM0001", enforce_file_format=True)
    assert_is_skin(canthus.read(tmp_path / "IM0001"), head)


def test_several_series_are_listed_and_no_tag_is_repeated(run, tmp_path, ct):
    write_series(tmp_path / "visit/a", ct, slices=range(10))
    write_series(tmp_path / "visit/b", ct)
    status, _, err = run("locate", "visit")
    assert status == 1
    assert "pick one with --series N (1: 10 slices of 112 x 136, over 20 mm; 2: 120 slices" in err
    status, out, _ = run("locate", "visit", "--series", 2, "-o", "a.json", "-o", "a.html")
    assert status == 0
    assert "Private^" not in err + out + (tmp_path / "a.json").read_text("utf-8") + (tmp_path / "a.html").read_text(
        "utf-8"
    )


def test_damaged_dicom_is_named(tmp_path, ct, capfd):
    with pytest.raises(canthus.InputError, match="gap of 24 mm"):
        canthus.read(write_series(tmp_path / "gap", ct, slices=[*range(10), *range(20, 30)]))
    file = next(write_series(tmp_path / "cut", ct, slices=range(10)).iterdir())
    assert pydicom.dcmread(file).PatientName == PATIENT
    with pytest.raises(canthus.InputError, match="give their folder"):
        canthus.read(file)
    file.write_bytes(file.read_bytes()[:9000])
    with pytest.raises(canthus.InputError, match=f"{file.name} .*truncated"):
        canthus.read(file.parent)
    assert capfd.readouterr().err == ""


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


@pytest.fixture(scope="module")
def ball():
    """A small, lopsided volume that reads quickly."""
    return np.where(lengths(np.moveaxis(np.indices((30, 28, 26)), 0, -1) - [17, 13, 11]) < 9, 40, -1000).astype(
        np.int16
    )


def rewritten(folder, **tags):
    for path in folder.iterdir():
        header = pydicom.dcmread(path)
        header.update(tags)
        header.save_as(path)
    return folder


def test_dicom_as_other_scanners_write_it(tmp_path, ball):
    expected = canthus.read(write_series(tmp_path / "plain", ball)).points
    no_spacing = rewritten(write_series(tmp_path / "zero", ball), SpacingBetweenSlices=0)

    rewritten(write_series(tmp_path / "both/m", ball), SeriesInstanceUID="1.2", ImageType=["ORIGINAL", "PRIMARY", "M"])
    rewritten(write_series(tmp_path / "both/p", -ball), SeriesInstanceUID="1.2", ImageType=["ORIGINAL", "PRIMARY", "P"])

    header = dataset(ball.T, generate_uid())
    for fields in (*geometry(LPS_FROM_INDEX, 0), {"SpacingBetweenSlices": 2.2}):
        header.update(fields)
    header.save_as(tmp_path / "frames.dcm", enforce_file_format=True)

    for path in (no_spacing, tmp_path / "both", tmp_path / "frames.dcm"):
        assert_allclose(canthus.read(path).points, expected, atol=1e-3)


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
