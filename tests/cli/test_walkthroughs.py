"""Run the commands of docs/walkthroughs.md. Its pictures are the ones that this test writes."""

import json
import re
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK
from PIL import Image
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, five_error

import canthus
from canthus.geometry.rigid import lengths, move, rigid
from canthus.synthetic.imager import tissue_share
from canthus.synthetic.surface import sample_skin


def test_the_walkthroughs(run, save, head, mesh, cloud, rng, tmp_path):
    camera_from_upright, ras_from_upright = rigid(np.diag([1, -1, -1]), [0, 0, 450]), RAS_FROM_LPS @ LPS_FROM_UPRIGHT
    x, y, z = move(camera_from_upright, sample_skin(head, rng, 0.5, 160).points).T
    depth = np.full((240, 320), 1500.0)
    np.minimum.at(depth, (np.round(300 * y / z + 120).astype(int), np.round(300 * x / z + 160).astype(int)), z)
    Image.fromarray(depth.round().astype(np.uint16)).save(tmp_path / "frame.png")
    (tmp_path / "frame.json").write_text(json.dumps({"fx": 300, "fy": 300, "ppx": 160, "ppy": 120}))
    upright_from_index = rigid(2 * np.eye(3), [-112, -80, -210])
    values = 400 * tissue_share(head, upright_from_index, (112, 132, 132))
    nibabel.save(nibabel.Nifti1Image(values, ras_from_upright @ upright_from_index), tmp_path / "mri.nii")
    save("scans/mesh.ply", mesh)
    save("scans/metres.ply", cloud / 1000)
    save("scans/upper.ply", cloud[cloud[:, 1] > 12])

    page = (Path(__file__).parents[2] / "docs/walkthroughs.md").read_text("utf-8")
    assert [run(*command.split()).status for command in re.findall(r"^canthus (.*)", page, re.MULTILINE)] == [0, 0, 0]

    camera_from_lps = SimpleITK.ReadTransform(tmp_path / "camera.tfm")
    found = np.array([camera_from_lps.TransformPoint(point) for point in move(LPS_FROM_UPRIGHT, head.five).tolist()])
    assert lengths(found - move(camera_from_upright, head.five)).max() < 1.5
    assert canthus.read(tmp_path / "on_mri.ply").space == "RAS"
    assert five_error(canthus.read_landmarks(tmp_path / "mri.mrk.json"), move(ras_from_upright, head.five)) < 2.5
    assert (tmp_path / "study.tps").read_text().count("LM3=19") == 3
