import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import canthus
from canthus.geometry.rigid import lengths, move, random_pose
from canthus.io.digitisations.read import read_digitisation

FIDUCIALS_MM = np.array([[-70.0, 0, 0], [0, 100, 0], [74, 0, 0]])
SHAPE_MM = np.random.default_rng(0).normal(0, 50, (40, 3))
OWN_FROM_HEAD = random_pose(np.random.default_rng(1))


def rows(points_mm, mm_per_unit):
    return ["\t".join(f"{value:.7f}" for value in point) for point in move(OWN_FROM_HEAD, points_mm) / mm_per_unit]


def pos_lines(coils_mm=None):
    lines = [f"{number}\t\t{row}" for number, row in enumerate(rows(SHAPE_MM, 10), 2)]
    for slip_mm in (-1, 1):
        labels = ["LPA", "Nasion", "RPA", "HPI-L", "HPI-N", "HPI-R"]
        points_mm = (
            FIDUCIALS_MM + slip_mm if coils_mm is None else np.vstack([FIDUCIALS_MM + np.array([0, 0, -18]), coils_mm])
        )
        lines += [f"{label}\t{row}" for label, row in zip(labels, rows(points_mm, 10), strict=False)]
    return ["1", f"1\tCz\t{rows(np.array([[0, 0, 120]]), 10)[0]}", *lines]


def write_pos(path):
    path.write_text("\ufeff" + "\r\n".join(pos_lines()), "utf-8", newline="")


def write_hsp(path):
    left, nasion, right = (f"%F\t{row}" for row in rows(FIDUCIALS_MM, 1000))
    header = [
        "3\t200",
        "//Position of fiducials X+, Y+, Y- on the subject",
        nasion,
        left,
        right,
        "//No of rows",
        "40\t3",
    ]
    path.write_text("\n".join([*header, *rows(SHAPE_MM, 1000)]))


def write_dig_fif(path):
    left, nasion, right = FIDUCIALS_MM / 1000
    mne.channels.make_dig_montage(None, nasion, left, right, SHAPE_MM / 1000, coord_frame="head").save(path)


def write_hpts(path):
    lines = [f"cardinal {number} {row}" for number, row in enumerate(rows(FIDUCIALS_MM, 1), 1)]
    path.write_text("\n".join(lines + [f"extra {number} {row}" for number, row in enumerate(rows(SHAPE_MM, 1))]))


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.pos", write_pos), ("a.hsp", write_hsp), ("a-dig.fif", write_dig_fif), ("a.hpts", write_hpts)],
)
def test_each_format_gives_millimetres_in_the_head_frame(tmp_path, name, write):
    write(tmp_path / name)
    digitisation = read_digitisation(tmp_path / name)
    assert_allclose(digitisation.fiducials_mm, FIDUCIALS_MM, atol=0.001)
    assert_allclose(digitisation.head_shape_mm, SHAPE_MM, atol=0.001)


def test_coils_define_the_frame_of_a_pos_file_as_they_do_for_mne(tmp_path):
    (tmp_path / "a.pos").write_text("\n".join(pos_lines(coils_mm=FIDUCIALS_MM)))
    digitisation = read_digitisation(tmp_path / "a.pos")
    assert_allclose(digitisation.head_shape_mm, SHAPE_MM, atol=0.001)
    assert_allclose(digitisation.fiducials_mm[1], [0, 100, -18], atol=0.001)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [(pos_lines()[:30], "lacks a digitised nasion"), ([*pos_lines(), "LPA 1 2"], "line 49"), ([], "empty|lacks")],
)
def test_a_broken_pos_file_is_named(tmp_path, lines, cause):
    (tmp_path / "a.pos").write_text("\n".join(lines))
    with pytest.raises(canthus.InputError, match=cause):
        read_digitisation(tmp_path / "a.pos")


def test_real_pos_files_give_heads(shared):
    paths = sorted(shared.glob("digitisations/*.pos"))
    assert paths
    for digitisation in map(read_digitisation, paths):
        assert 130 < lengths(digitisation.fiducials_mm[0] - digitisation.fiducials_mm[2]) < 145
        assert 130 < digitisation.head_shape_mm[:, 2].max() < 160
