import numpy as np
import pytest
from numpy.testing import assert_array_equal

import canthus

POINTS = np.array([[1.5, -2.25, 300.0], [4.0, 5.125, -6.5], [-7.75, 8.0, 9.5], [0.5, 0.25, 1.0]])


def rows(form, separator, decimal="."):
    cells = ([str(value).replace(".", decimal) for value in point] for point in POINTS)
    return "\n".join(form.format(*row, n=n).replace("_", separator) for n, row in enumerate(cells, 1))


XYZ = "{}_{}_{}"
FORMS = {
    "spaces": rows(XYZ, " "),
    "padded": rows("  " + XYZ + " ", "   "),
    "commas": rows(XYZ, ","),
    "commas and spaces": rows(XYZ, ", "),
    "tabs": rows(XYZ, "\t"),
    "semicolons": rows(XYZ + "_", ";"),
    "bars": rows(XYZ, "|"),
    "decimal commas": rows(XYZ, ";", ","),
    "decimal commas and spaces": rows(XYZ, " ", ","),
    "decimal commas and tabs": rows(XYZ, "\t", ","),
    "quoted decimal commas": rows('"{}"_"{}"_"{}"', ",", ","),
    "header": "X (mm),Y (mm),Z (mm)\n" + rows(XYZ, ","),
    "reordered": "z,x,y\n" + rows("{2}_{0}_{1}", ","),
    "normals first": "nx ny nz x y z\n" + rows("0_0_1_" + XYZ, " "),
    "cloudcompare": "//X Y Z R G B\n4\n" + rows(XYZ + "_10_20_30", " "),
    "paraview": '"Normals:0","Normals:1","Normals:2","Points:0","Points:1","Points:2"\n' + rows("0_0_1_" + XYZ, ","),
    "title": "Scan of 12 3 2024, left side\n\n" + rows(XYZ, " "),
    "count line": "4\n" + rows(XYZ, " "),
    "excel": "\ufeffsep=;\r\nx;y;z\r\n" + rows(XYZ, ";", ",").replace("\n", "\r\n;;\r\n"),
    "row numbers": rows("{n}_" + XYZ, ","),
    "pandas": ",0,1,2\n" + rows("{n}_" + XYZ, ","),
    "r": '"x" "y" "z"\n' + rows('"{n}"_' + XYZ, " "),
    "labels": rows("p{n}_" + XYZ, " "),
    "normals": rows(XYZ + "_0.0_0.6_0.8", " "),
    "comments": "# made by a scanner\n" + rows(XYZ, " ") + "\n# the end\n\n",
    "old mac": rows(XYZ, " ").replace("\n", "\r"),
    "typeset minus": rows(XYZ, " ").replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_like_the_clean_file(tmp_path, form):
    (tmp_path / "a.TXT").write_bytes(FORMS[form].encode())
    assert_array_equal(canthus.read(tmp_path / "a.TXT").points, POINTS)


@pytest.mark.parametrize(("extra", "colour"), [("10_20_30", [10, 20, 30]), ("0_0_1", None), ("0.1_0.2_0.3", None)])
def test_colours_are_told_from_normals(tmp_path, extra, colour):
    (tmp_path / "a.xyz").write_text(rows(f"{XYZ}_{extra}", " "))
    colours = canthus.read(tmp_path / "a.xyz").colours
    assert (None if colours is None else colours[0].tolist()) == colour


def test_missing_values_are_nan(tmp_path):
    (tmp_path / "a.csv").write_text(rows(XYZ, ",") + "\nNA,,nan\n")
    assert np.isnan(canthus.read(tmp_path / "a.csv").points[4]).all()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (rows(XYZ, ",", ",").encode(), "line 1: commas may be separators or decimal marks"),
        ((rows(XYZ, ";") + "\n1,234;5.5;6").encode(), "line 5: '1,234' mixes decimal commas and points"),
        ((rows(XYZ, ";") + "\n1,234.5;5.5;6").encode(), "line 5: '1,234.5' is not a plain number"),
        ((rows(XYZ, " ") + "\n1.5 2").encode(), "line 5 has 2 values where 3 are needed; the file may be truncated"),
        (("x,y,z\nabout 1.5,2.5,3.5\n" + rows(XYZ, ",")).encode(), "line 2: 'about 1.5' is not a plain number"),
        (rows(XYZ, "\t").encode("utf-16"), "UTF-16"),
        (rows("{}_{}", ",").encode(), "no rows of three or more numbers"),
        (b"Dear reader,\nthis is a letter.", "no rows of three or more numbers"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, data, cause):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(canthus.InputError, match=cause):
        canthus.read(tmp_path / "a.csv")
