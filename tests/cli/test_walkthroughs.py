"""Run the commands of docs/walkthroughs.md. Its pictures are the ones that this test writes."""

import json
import re
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK
from PIL import Image
from support import LPS_FROM_UPRIGHT, RAS_FROM_LPS, draw_adult, five_error

import canthus
from canthus.geometry.rigid import lengths, move, rigid
from canthus.io.landmarks.slicer import markups_text
from canthus.landmarks import Landmark, LandmarkSet
from canthus.synthetic.people.changes import with_chin_moved
from canthus.synthetic.scanners.voxeliser import tissue_share
from canthus.synthetic.surface import sample_skin

PAGE = (Path(__file__).parents[2] / "docs/walkthroughs.md").read_text("utf-8")


def statuses(run, heading):
    """Of each command in that section."""
    (section,) = (text for text in PAGE.split("\n## ") if text.startswith(heading))
    return [run(*command.split()).status for command in re.findall(r"^canthus (.*)", section, re.MULTILINE)]


def test_navigation_and_a_folder_of_scans(run, save, head, mesh, cloud, rng, tmp_path):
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

    assert statuses(run, "A depth frame to an MRI") + statuses(run, "A folder of scans") == [0, 0, 0]

    camera_from_lps = SimpleITK.ReadTransform(tmp_path / "camera.tfm")
    found = np.array([camera_from_lps.TransformPoint(point) for point in move(LPS_FROM_UPRIGHT, head.five).tolist()])
    assert lengths(found - move(camera_from_upright, head.five)).max() < 1.5
    assert canthus.read(tmp_path / "on_mri.ply").space == "RAS"
    assert five_error(canthus.read_landmarks(tmp_path / "mri.mrk.json"), move(ras_from_upright, head.five)) < 2.5
    assert (tmp_path / "study.tps").read_text("utf-8").count("LM3=19") == 3


def test_before_and_after_an_operation(run, save, head):
    for name, each in (("before", head), ("after", with_chin_moved(head, np.array([0, 0, 6])))):
        save(f"{name}.ply", canthus.Scan(each.vertices.astype(float), head.model.triangles[head.model.exposed]))
    assert statuses(run, "Before and after an operation") == [0, 0]
    chin = json.loads(Path("change.json").read_text("utf-8"))["regions"]["chin"]
    assert chin["volume_ml"] > 5 * chin["volume_margin95_ml"]


def test_a_cohort_with_a_scheme_of_ones_own(run, save, heads, cloud, rng):
    save("template.ply", cloud)
    cheeks = {side: cloud[lengths(cloud - [x, 5, -5]).argmin()] for side, x in (("right", -45), ("left", 45))}
    Path("template.mrk.json").write_text(
        markups_text(LandmarkSet({f"{side} cheek": Landmark(at, True) for side, at in cheeks.items()}))
    )
    for number in range(3):
        save(f"scans/p{number}.ply", sample_skin(draw_adult(heads, rng), rng, 1.5, 140).points)
    assert statuses(run, "A cohort with your own scheme") == [0, 0]
    assert Path("study.tps").read_text("utf-8").count("LM3=2\n") == 3
    with np.load("study.npz") as cohort:
        assert cohort["scheme_points_mm"].shape == (3, 2, 3)
