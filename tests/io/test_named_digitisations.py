"""Lists of named points, as laboratories' programs write them."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import canthus
from canthus.io.digitisations.read import read_digitisation

FIDUCIALS_MM = np.array([[-70.0, 0, 0], [0, 95, 0], [70, 0, 0]])
ELECTRODES_MM, HEAD_SHAPE_MM = np.array([[0.0, 0, 120], [40, 10, 100]]), np.array([[0.0, 80, 60], [10, -80, 50]])


def rows(labels, points, separator):
    return [separator.join([label, *map(str, point)]) for label, point in zip(labels, points, strict=True)]


def read(path, lines):
    path.write_text("\n".join(lines) + "\n", "utf-8")
    digitisation = read_digitisation(path)
    assert_allclose(digitisation.fiducials_mm, FIDUCIALS_MM, atol=1e-3)
    assert_allclose(digitisation.sensors_mm, ELECTRODES_MM, atol=1e-3)
    return digitisation


@pytest.mark.parametrize(
    "fiducials", ["LPA Nz RPA", "LeftEar Nasion RightEar", "FidT9 FidNz FidT10", "lpa NAS rpa", "LHJ nasion RHJ"]
)
@pytest.mark.parametrize(
    ("name", "header", "separator"),
    [("a.sfp", [], "\t"), ("a.csv", ["id,x,y,z"], ","), ("a.tsv", ["name\tx\ty\tz"], "\t"), ("a.txt", [], " ")],
)
def test_fiducials_are_known_by_any_usual_spelling(tmp_path, fiducials, name, header, separator):
    points_cm = np.vstack([FIDUCIALS_MM, ELECTRODES_MM]) / 10
    read(tmp_path / name, header + rows([*fiducials.split(), "Cz", "C4"], points_cm, separator))


@pytest.mark.parametrize("has_labels_in_line", [True, False])
def test_an_elc_keeps_its_head_shape(tmp_path, has_labels_in_line):
    labels, points = ["LeftEar", "Nasion", "RightEar", "Cz", "C4"], np.vstack([FIDUCIALS_MM, ELECTRODES_MM])
    lines = ["# ASA electrode file", "NumberPositions=\t5", "UnitPosition\tmm", "Positions"]
    lines += rows([f"{label}:" * has_labels_in_line for label in labels], points, "\t")
    lines += ["Labels", *(["\t".join(labels)] if has_labels_in_line else labels)]
    lines += ["NumberHeadShapePoints=\t2", "UnitHeadShapePoints\tcm", "HeadShapePoints"]
    lines += rows(["", ""], HEAD_SHAPE_MM / 10, "\t")
    assert_allclose(read(tmp_path / "a.elc", lines).head_shape_mm, HEAD_SHAPE_MM)
    with pytest.raises(canthus.InputError, match="truncated"):
        read(tmp_path / "a.elc", lines[:-1])


def test_bids_electrodes_take_their_fiducials_from_the_coordinate_system(tmp_path):
    fields = {
        "EEGCoordinateSystem": "CapTrak",
        "EEGCoordinateUnits": "m",
        "AnatomicalLandmarkCoordinates": dict(zip(("LPA", "NAS", "RPA"), FIDUCIALS_MM.tolist(), strict=True)),
        "AnatomicalLandmarkCoordinateUnits": "mm",
    }
    table, beside = tmp_path / "sub-1_electrodes.tsv", tmp_path / "sub-1_coordsystem.json"
    lines = ["name\tx\ty\tz", *rows(["Cz", "C4"], ELECTRODES_MM / 1000, "\t"), "EOG\tn/a\tn/a\tn/a"]
    with pytest.raises(canthus.InputError, match=beside.name):
        read(table, lines)
    beside.write_text(json.dumps(fields))
    read(table, lines)
    beside.write_text(json.dumps(fields | {"AnatomicalLandmarkCoordinateSystem": "ScanRAS"}))
    with pytest.raises(canthus.InputError, match="another system"):
        read(table, lines)
