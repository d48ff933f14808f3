import mne
import nibabel
import numpy as np
import pytest
from mne.io.constants import FIFF
from numpy.testing import assert_allclose
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, tissue_share

import canthus
from canthus.api import meg
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import lengths, move, random_pose, rigid, scaling
from canthus.landmarks import NAMES
from canthus.synthetic.people import draw_person
from canthus.synthetic.surface import sample_skin

MRI_FROM_UPRIGHT = scaling(0.001) @ RAS_FROM_LPS @ LPS_FROM_UPRIGHT
FIDUCIALS = [NAMES.index(name) for name in meg.FIDUCIALS]


@pytest.fixture
def head_file(head, tmp_path):
    points, triangles = move(MRI_FROM_UPRIGHT, head.vertices), head.model.triangles
    surface = {"id": FIFF.FIFFV_BEM_SURF_ID_HEAD, "coord_frame": FIFF.FIFFV_COORD_MRI, "sigma": 1.0}
    surface |= {"rr": points, "tris": triangles, "np": len(points), "ntri": len(triangles)}
    (tmp_path / "sub/bem").mkdir(parents=True)
    mne.write_bem_surfaces(tmp_path / "sub/bem/sub-head.fif", [surface | {"nn": vertex_normals(points, triangles)}])
    return tmp_path / "sub/bem/sub-head.fif"


def record(head, rng, path, count=250):
    """Digitise a head. The laboratory's ear points are 7 mm from ours. Returns the head frame's true place."""
    skin = sample_skin(head, rng, 3).points
    scalp = rng.permutation(skin[(skin[:, 1] > 55) | ((skin[:, 1] > -5) & (skin[:, 2] > -5))])[:count]
    fiducials = head.landmarks[FIDUCIALS] + np.array([[0, -4, -6], [0, 1, 0], [0, -4, -6]])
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
    record(draw_person(heads, rng), rng, tmp_path / "a_raw.fif")
    assert run("coreg", "a_raw.fif", head_file, "-o", "a-trans.fif").status == 4
    assert not (tmp_path / "a-trans.fif").exists()


def test_too_few_points_are_not_trusted(run, head, head_file, rng, tmp_path):
    record(head, rng, tmp_path / "a_raw.fif", count=8)
    status, out, _ = run("coreg", "a_raw.fif", head_file)
    assert (status, "Only 9 points" in out) == (4, True)


def test_the_wrong_fif_is_named(run, head_file, tmp_path):
    mne.io.RawArray(np.zeros((1, 10)), mne.create_info(1, 100), verbose="error").save(tmp_path / "a_raw.fif")
    assert (
        "a_raw.fif: cannot be read as a FIF recording: it lacks a digitised nasion"
        in run("coreg", "a_raw.fif", head_file).err
    )
    (tmp_path / "a.pos").write_text("3\n1 0.1 0.2 0.3\n")
    assert "not a FIF file" in run("coreg", "a.pos", head_file).err
    assert "holds no head surface" in run("locate", "a_raw.fif").err


def test_fiducials_of_an_mgz_are_in_surface_ras(head, tmp_path):
    """FreeSurfer's surface RAS is the scanner's, less the volume's centre, for a volume stored left, down, forward."""
    upright_from_index, shape = rigid(np.diag([2.0, -2, 2]), [-112, 186, -210]), (112, 132, 132)
    ras_from_upright = RAS_FROM_LPS @ LPS_FROM_UPRIGHT
    volume = nibabel.MGHImage(
        100 * tissue_share(head, upright_from_index, shape), ras_from_upright @ upright_from_index
    )
    nibabel.save(volume, tmp_path / "T1.mgz")
    expected = move(ras_from_upright, head.landmarks[FIDUCIALS]) - move(volume.affine, np.array(shape) / 2)
    assert_allclose(meg.fiducials_mm(canthus.locate(tmp_path / "T1.mgz")), expected, atol=4)
