"""The files that the manual's examples name, made from a generated head."""

import json
import shutil

import mne
import nibabel
import numpy as np
import pytest
from mne.io.constants import FIFF
from PIL import Image
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, camera_view, draw_adult

import canthus
from canthus.geometry.mesh import vertex_normals
from canthus.geometry.rigid import lengths, move, rigid, scaling
from canthus.synthetic.people.changes import with_chin_moved
from canthus.synthetic.scanners.voxeliser import tissue_share
from canthus.synthetic.surface import sample_skin

RAS_FROM_UPRIGHT = RAS_FROM_LPS @ LPS_FROM_UPRIGHT
CAMERA_FROM_UPRIGHT = rigid(np.diag([1, -1, -1]), [0, 0, 450])


def exposed(head):
    return canthus.Scan(head.vertices.astype(float), head.model.triangles[head.model.exposed])


def write_depth_frame(head, rng, folder):
    x, y, z = move(CAMERA_FROM_UPRIGHT, sample_skin(head, rng, 0.5, 160).points).T
    depth = np.full((240, 320), 1500.0)
    np.minimum.at(depth, (np.round(300 * y / z + 120).astype(int), np.round(300 * x / z + 160).astype(int)), z)
    Image.fromarray(depth.round().astype(np.uint16)).save(folder / "frame.png")
    (folder / "frame.json").write_text(json.dumps({"fx": 300, "fy": 300, "ppx": 160, "ppy": 120}))


def write_meg_files(head, rng, folder):
    points, triangles = move(scaling(0.001) @ RAS_FROM_UPRIGHT, head.vertices), head.model.triangles
    surface = {"id": FIFF.FIFFV_BEM_SURF_ID_HEAD, "coord_frame": FIFF.FIFFV_COORD_MRI, "sigma": 1.0}
    surface |= {"rr": points, "tris": triangles, "np": len(points), "ntri": len(triangles)}
    mne.write_bem_surfaces(folder / "sample-head.fif", [surface | {"nn": vertex_normals(points, triangles)}])
    skin, marks = sample_skin(head, rng, 3).points, dict(zip(head.model.landmark_names, head.landmarks, strict=True))
    scalp = rng.permutation(skin[(skin[:, 1] > 55) | ((skin[:, 1] > -5) & (skin[:, 2] > -5))])[:300]
    nasion, left, right = (marks[name] / 1000 for name in ("nasion", "left_preauricular", "right_preauricular"))
    montage = mne.channels.make_dig_montage(None, nasion, left, right, scalp / 1000)
    mne.channels.transform_to_head(montage).save(folder / "sample-dig.fif")


@pytest.fixture(scope="session")
def example_files(heads, head, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    (folder / "scans").mkdir()
    exposed(head).save(*(folder / f"{name}.ply" for name in ("face", "before", "template", "scans/s01")))
    exposed(draw_adult(heads, rng)).save(folder / "scans/s02.ply")
    exposed(with_chin_moved(head, np.array([0, 0, 6]))).save(folder / "after.ply")
    canthus.Scan(move(CAMERA_FROM_UPRIGHT, camera_view(head, rng))).save(folder / "camera.ply")
    cheeks = {
        f"{side} cheek": canthus.Landmark(head.vertices[lengths(head.vertices - [x, 5, -5]).argmin()], True)
        for side, x in (("right", -45), ("left", 45))
    }
    canthus.LandmarkSet(cheeks).save(folder / "template.mrk.json")
    upright_from_index = rigid(2 * np.eye(3), [-112, -80, -210])
    values = 400 * tissue_share(head, upright_from_index, (112, 132, 132))
    nibabel.save(nibabel.Nifti1Image(values, RAS_FROM_UPRIGHT @ upright_from_index), folder / "mri.nii")
    write_depth_frame(head, rng, folder)
    write_meg_files(head, rng, folder)
    return folder


@pytest.fixture
def examples(example_files, tmp_path, monkeypatch):
    """Work in a folder that holds them."""
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
