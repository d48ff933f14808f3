import json

import mne
import nibabel
import numpy as np
import pytest
from mne.io.constants import FIFF
from numpy.testing import assert_allclose
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, camera_view, draw_adult

import canthus
from canthus.geometry.mesh import drop_unused_vertices, vertex_normals
from canthus.geometry.rigid import lengths, move, random_pose, rigid, scaling
from canthus.io.digitisations.digitisation import FIDUCIALS as FIDUCIAL_NAMES
from canthus.io.digitisations.digitisation import head_from_own
from canthus.landmarks import NAMES
from canthus.registration.meg.digitised import mirrored
from canthus.synthetic.scanners.digitiser import digitise
from canthus.synthetic.scanners.voxeliser import tissue_share
from canthus.synthetic.surface import sample_skin

MRI_FROM_UPRIGHT = scaling(0.001) @ RAS_FROM_LPS @ LPS_FROM_UPRIGHT
FIDUCIALS = [NAMES.index(name) for name in FIDUCIAL_NAMES]


@pytest.fixture
def head_file(head, tmp_path):
    return write_head(head, head.model.triangles, tmp_path)


def write_head(head, triangles, tmp_path):
    used, triangles = drop_unused_vertices(triangles)
    points = move(MRI_FROM_UPRIGHT, head.vertices[used])
    surface = {"id": FIFF.FIFFV_BEM_SURF_ID_HEAD, "coord_frame": FIFF.FIFFV_COORD_MRI, "sigma": 1.0}
    surface |= {"rr": points, "tris": triangles, "np": len(points), "ntri": len(triangles)}
    (tmp_path / "sub/bem").mkdir(parents=True)
    mne.write_bem_surfaces(tmp_path / "sub/bem/sub-head.fif", [surface | {"nn": vertex_normals(points, triangles)}])
    return tmp_path / "sub/bem/sub-head.fif"


def record(head, rng, path, count=250, ears_mm=(0, -4, -6)):
    """Digitise a head. Returns the head frame's true place."""
    skin = sample_skin(head, rng, 3).points
    scalp = rng.permutation(skin[(skin[:, 1] > 55) | ((skin[:, 1] > -5) & (skin[:, 2] > -5))])[:count]
    fiducials = head.landmarks[FIDUCIALS] + np.array([ears_mm, [0, 1, 0], ears_mm])
    digitiser = scaling(0.001) @ random_pose(rng)
    left, nasion, right = move(digitiser, fiducials)
    shape = move(digitiser, scalp + rng.normal(0, 1, scalp.shape))
    info = mne.create_info(["Cz"], 100, "eeg")
    info.set_montage(mne.channels.make_dig_montage({"Cz": shape[0]}, nasion, left, right, shape))
    mne.io.RawArray(np.zeros((1, 10)), info, verbose="error").save(path, verbose="error")
    return mne.transforms.get_ras_to_neuromag_trans(nasion, left, right) @ digitiser


def test_the_trans_is_in_the_recordings_own_head_frame(run, head, head_file, rng, tmp_path):
    head_from_upright = record(head, rng, tmp_path / "a_raw.fif")
    status, out, _ = run("coreg", "a_raw.fif", head_file, "-o", "a-trans.fif", "-o", "a-fid.fif")
    assert (status, "Trusted" in out) == (0, True)
    trans = mne.read_trans(tmp_path / "a-trans.fif")
    assert (trans.from_str, trans["to"]) == ("head", FIFF.FIFFV_COORD_MRI)
    brain = np.array([[0, 60, -75], [60, 60, -75], [0, 60, -150]])
    assert lengths(move(trans["trans"] @ head_from_upright, brain) - move(MRI_FROM_UPRIGHT, brain)).max() < 0.0015
    info = mne.io.read_info(tmp_path / "a_raw.fif", verbose="error")
    with mne.use_log_level("error"):
        found, true = (
            np.median(mne.dig_mri_distances(info, candidate, "sub", tmp_path, on_defects="ignore"))
            for candidate in (trans, mne.Transform("head", "mri", MRI_FROM_UPRIGHT @ np.linalg.inv(head_from_upright)))
        )
    assert found < true + 0.0002  # MNE measures to the nearest vertex, and this mesh is coarse
    points, frame = mne.io.read_fiducials(tmp_path / "a-fid.fif")
    assert frame == FIFF.FIFFV_COORD_MRI
    assert [point["ident"] for point in points] == [FIFF.FIFFV_POINT_LPA, FIFF.FIFFV_POINT_NASION, FIFF.FIFFV_POINT_RPA]
    assert_allclose([point["r"] for point in points], move(MRI_FROM_UPRIGHT, head.landmarks[FIDUCIALS]), atol=0.003)


@pytest.mark.parametrize("seed", [20, 21, 22])
def test_another_persons_recording_gives_no_trans(run, heads, head_file, tmp_path, seed):
    rng = np.random.default_rng(seed)
    record(draw_adult(heads, rng), rng, tmp_path / "a_raw.fif")
    assert run("coreg", "a_raw.fif", head_file, "-o", "a-trans.fif").status == 4
    assert not (tmp_path / "a-trans.fif").exists()


def test_too_few_points_are_not_trusted(run, head, head_file, rng, tmp_path):
    record(head, rng, tmp_path / "a_raw.fif", count=8)
    status, out, _ = run("coreg", "a_raw.fif", head_file)
    assert (status, "Only 9 points" in out) == (4, True)


def test_the_wrong_fif_is_named(run, head_file, tmp_path):
    mne.io.RawArray(np.zeros((1, 10)), mne.create_info(1, 100), verbose="error").save(tmp_path / "a_raw.fif")
    assert (
        "a_raw.fif: cannot be read as a digitisation: it lacks a digitised nasion"
        in run("coreg", "a_raw.fif", head_file).err
    )
    (tmp_path / "a.fif").write_text("3\n1 0.1 0.2 0.3\n")
    assert "not a FIF file" in run("coreg", "a.fif", head_file).err
    (tmp_path / "a.obj").write_text("v 0 0 0\n")
    assert "give the scan's fiducials" in run("coreg", "a.obj", head_file).err
    assert "holds no head surface" in run("locate", "a_raw.fif").err


def test_an_mgz_gives_surface_ras_and_lends_it_to_a_nifti(run, head, rng, tmp_path):
    """FreeSurfer's surface RAS is the scanner's, less the volume's centre, for a volume stored left, down, forward."""
    upright_from_index, shape = rigid(np.diag([2.0, -2, 2]), [-112, 186, -210]), (112, 132, 132)
    ras_from_upright = RAS_FROM_LPS @ LPS_FROM_UPRIGHT
    volume = nibabel.MGHImage(
        100 * tissue_share(head, upright_from_index, shape), ras_from_upright @ upright_from_index
    )
    nibabel.save(volume, tmp_path / "T1.mgz")
    expected = move(ras_from_upright, head.landmarks[FIDUCIALS]) - move(volume.affine, np.array(shape) / 2)
    assert run("locate", "T1.mgz", "-o", "a-fid.fif").status == 0
    assert_allclose([1000 * point["r"] for point in mne.io.read_fiducials("a-fid.fif")[0]], expected, atol=4)

    record(head, rng, tmp_path / "a_raw.fif")
    nibabel.save(nibabel.Nifti1Image(volume.dataobj, volume.affine), "T1.nii")
    own, lent = canthus.coregister("a_raw.fif", "T1.mgz"), canthus.coregister("a_raw.fif", "T1.nii", frame="T1.mgz")
    assert lent.trusted
    assert_allclose(lent.mri_from_head_mm, own.mri_from_head_mm, atol=0.05)
    assert "T1.mgz as the frame" in run("coreg", "a_raw.fif", "T1.nii").err
    nibabel.save(nibabel.Nifti1Image(volume.dataobj, rigid(np.eye(3), [0, 9, 9]) @ volume.affine), "moved.nii")
    assert "has been moved" in run("coreg", "a_raw.fif", "moved.nii", "--frame", "T1.mgz").err


def error_mm(result, head_from_upright_mm):
    found_mm = move(result.mri_from_head_mm @ head_from_upright_mm, [0, 60, -75])
    return lengths(found_mm - 1000 * move(MRI_FROM_UPRIGHT, [0, 60, -75]))


def montage_of(digitisation):
    left, nasion, right = digitisation.fiducials_mm / 1000
    return mne.channels.make_dig_montage(
        None, nasion, left, right, digitisation.head_shape_mm / 1000, coord_frame="head"
    )


def test_ear_points_far_from_ours_do_not_refuse_a_good_fit(run, head, head_file, rng, tmp_path):
    head_from_upright = scaling(1000) @ record(head, rng, tmp_path / "a_raw.fif", ears_mm=(0, -25, -8))
    result = canthus.coregister(mne.io.read_raw("a_raw.fif", verbose="error"), head_file)
    assert result.trusted
    assert result.fiducial_distances_mm["left_preauricular"] > 22
    assert error_mm(result, head_from_upright) < result.mid_head_bound95_mm < 4
    assert_allclose(result.trans["trans"][:3, 3], result.mri_from_head_mm[:3, 3] / 1000)

    outputs = "-o", "a.json", "-o", "a.png", "-o", "a.html", "-o", "a-trans.fif"
    assert run("coreg", "a_raw.fif", head_file, "--target", "0,0,30", "--tolerance", 0.2, *outputs).status == 4
    written = json.loads((tmp_path / "a.json").read_text("utf-8"))
    assert written["targets"][0]["bound95_mm"] == pytest.approx(result.error_bound95_mm([0, 0, 30]))
    assert {path.suffix for path in tmp_path.glob("a[.-]*")} == {".json", ".png", ".html"}


@pytest.mark.parametrize("has_fiducials", [False, True])
def test_a_defaced_head_is_fitted_by_its_scalp(head, rng, tmp_path, has_fiducials):
    _, y, z = head.vertices.T
    triangles = head.model.triangles[head.model.exposed]
    defaced = write_head(head, triangles[((y > 60) | (z < -60))[triangles].all(axis=1)], tmp_path)
    fiducials = dict(zip(("LPA", "NAS", "RPA"), move(MRI_FROM_UPRIGHT, head.landmarks[FIDUCIALS]), strict=True))
    digitisation, head_from_upright = digitise(head, rng, 300)
    result = canthus.coregister(montage_of(digitisation), defaced, head_fiducials=fiducials if has_fiducials else None)
    assert (result.head.face, result.reasons) == (None, [])
    assert error_mm(result, head_from_upright) < result.mid_head_bound95_mm


def test_mirrored_points_are_refused(head, head_file, rng):
    digitisation = digitise(head, rng, 300).digitisation
    assert not canthus.coregister(montage_of(mirrored(digitisation)), head_file).trusted


def test_an_optical_scan_whose_face_was_deleted_is_fitted_by_its_scalp(head, head_file, rng):
    skin, marks = sample_skin(head, rng, 2).points, dict(zip(FIDUCIAL_NAMES, head.landmarks[FIDUCIALS], strict=True))
    result = canthus.coregister(skin[(skin[:, 1] > 65) | (skin[:, 2] < -115)], head_file, scan_fiducials=marks)
    head_from_upright = head_from_own(head.landmarks[FIDUCIALS])
    found_mm = move(result.mri_from_head_mm @ head_from_upright, head.five)
    assert lengths(found_mm - 1000 * move(MRI_FROM_UPRIGHT, head.five)).max() < 2


def test_an_optical_scan_stands_in_for_a_stylus(heads, head, head_file, rng):
    scan_from_upright = scaling(0.001) @ random_pose(rng)
    fiducials_mm = head.landmarks[FIDUCIALS] + [[0, -15, -5], [0, 0, 0], [0, -15, -5]]
    fiducials = dict(zip(("LPA", "Nasion", "RPA"), move(scan_from_upright, fiducials_mm), strict=True))
    own, other = (
        canthus.coregister(move(scan_from_upright, camera_view(person, rng)), head_file, scan_fiducials=fiducials)
        for person in (head, draw_adult(heads, rng))
    )
    assert (own.trusted, other.trusted) == (True, False)
    assert error_mm(own, head_from_own(fiducials_mm)) < own.mid_head_bound95_mm
