import shutil

import numpy as np
import pydicom
import pytest
import SimpleITK
from numpy.testing import assert_allclose
from pydicom.dataset import Dataset
from pydicom.uid import EnhancedCTImageStorage, generate_uid
from support import LPS_FROM_UPRIGHT, five_error
from volumes import (
    LPS_FROM_INDEX,
    PATIENT,
    SHAPE,
    assert_is_skin,
    dataset,
    geometry,
    write_series,
)

import canthus
from canthus.geometry.rigid import from_twist, move
from canthus.synthetic.scanners.voxeliser import tissue_share


def item(**fields):
    entry = Dataset()
    entry.update(fields)
    return [entry]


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
