import numpy as np
import pytest

import canthus
from canthus import Landmark, LandmarkSet
from canthus.geometry.rigid import move, random_pose
from canthus.io.landmarks import landmark_text
from canthus.landmarks import CLASSIC, FIVE
from canthus.synthetic.people.persons import draw_person, with_expression

POINTS = {"nasion": [1.5, 42.25, 17.5], "pogonion": [-2.5, -71.5, 9.25], "Mentón ²": [18.5, -4.75, 21.5]}


def rows(form):
    statuses = ["observed", "inferred", "observed"]
    return [form.format(*at, name=name, status=s) for (name, at), s in zip(POINTS.items(), statuses, strict=True)]


PLAIN = rows("{name},{},{},{},{status}")
TABLES = {
    "units row": ["name,z,y,x,status", ",mm,mm,mm,", *rows("{name},{2},{1},{0},{status}")],
    "short units row": ["name,z,y,x,status", ",[mm],[mm],[mm]", *rows("{name},{2},{1},{0},{status}")],
    "row of types": ["name,z,y,x,status", "text,real,real,real,text", *rows("{name},{2},{1},{0},{status}")],
    "no header": PLAIN,
    "total": ["name,x,y,z,status", *PLAIN, "Total,17.5,-34,48.25,"],
    "mean": ["name,x,y,z,status", *PLAIN, "Mean:,5.83,-11.33,16.08,"],
    "slicer": ["label,l,p,s,defined,description", "unplaced,0,0,0,0,", *rows("{name},{},{},{},1,{status}")],
}


@pytest.fixture
def read(tmp_path):
    def read_lines(lines, encoding="utf-8"):
        (tmp_path / "a.csv").write_text("\n".join(lines) + "\n", encoding)
        return canthus.read_landmarks(tmp_path / "a.csv")

    return read_lines


@pytest.mark.parametrize("form", TABLES)
def test_reads_like_the_clean_table(read, form):
    marks = read(TABLES[form]).landmarks
    assert {name: mark.position.tolist() for name, mark in marks.items()} == POINTS
    assert [mark.observed for mark in marks.values()] == [True, False, True]


def test_a_header_gives_the_space_and_the_unit(read):
    assert read(["label,r,a,s,description", ",mm,mm,mm,", *PLAIN]).space == "RAS"
    assert read(["name,x,y,z,status", ",cm,cm,cm,", *PLAIN]).mm_per_unit == 10
    assert read(["name,X (m),Y (m),Z (m),status", *PLAIN]).mm_per_unit == 1000


@pytest.mark.parametrize(
    ("lines", "encoding", "cause"),
    [
        (PLAIN, "cp1252", "line 3 is not UTF-8"),
        ([*PLAIN, "Summe,17.5,-34,48.25,"], "utf-8", "line 4 is the sum"),
        (["name,x,y,z,status", ",mm,cm,mm,", *PLAIN], "utf-8", "different units"),
    ],
)
def test_what_would_be_misread_is_refused(read, lines, encoding, cause):
    with pytest.raises(canthus.InputError, match=cause):
        read(lines, encoding)


def test_a_tps_of_other_landmarks_keeps_their_order_and_no_keyword_hides_in_its_name():
    marks = LandmarkSet({name: Landmark(np.array(at), True) for name, at in POINTS.items()}, 1.0)
    lines = landmark_text(marks, ".tps", "PALM_SCALED=2.ply").splitlines()
    assert (lines[0], lines[-1]) == ("LM3=3", "ID=PAlm_scaleD_2.ply")
    assert np.loadtxt(lines[1:4]).tolist() == list(POINTS.values())


@pytest.mark.parametrize("names", [FIVE, CLASSIC])
def test_a_tps_gets_our_names_only_if_it_holds_our_points(heads, rng, tmp_path, names):
    def names_read(points, digits=4):
        rows = (" ".join(f"{value:.{digits}f}" for value in point) for point in move(random_pose(rng), points))
        (tmp_path / "a.tps").write_text("\n".join([f"LM3={len(points)}", *rows, "ID=a"]))
        return tuple(canthus.read_landmarks(tmp_path / "a.tps").landmarks)

    for _ in range(60):  # of any age and expression
        points = with_expression(draw_person(heads, rng), rng).landmarks[: len(names)]
        assert names_read(points) == names
        assert names_read(points[[1, 0, *range(2, len(names))]])[0] == "1"
        assert names_read(rng.normal(0, 40, points.shape))[0] == "1"
    assert (names_read(points, 6) == names) is (names == CLASSIC)
