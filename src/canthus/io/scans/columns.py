"""Points as columns of text: XYZ, TXT and CSV."""

from pathlib import Path

from canthus.io.scans.parts import scan_of
from canthus.io.tables.layout import parse_table, refuse_closing_sum
from canthus.scan import Scan


def read_columns(path: Path) -> Scan:
    # Only the numbers are used, and they are the same in any code page.
    table = parse_table(path.read_text("utf-8-sig", errors="replace"))
    if table.row(0)[0] == "v" and any(line.text.startswith("f ") for line in table.lines):
        raise ValueError("its contents are OBJ; rename it")
    xyz = table.xyz_columns()
    rgb = table.named("r|red", "g|green", "b|blue")
    following = table.typical_row[max(xyz) + 1 : max(xyz) + 4]
    is_guess = not table.header and len(following) == 3 and all(map(str.isdigit, following))
    if is_guess:
        rgb = [max(xyz) + step for step in (1, 2, 3)]
    values = table.numbers(xyz + (rgb or []))
    refuse_closing_sum(table, values[:, :3])
    colours = values[:, 3:]
    # Unnamed columns that stay within 1 are normals.
    is_colour = rgb and not (is_guess and (colours.min() < 0 or not 1 < colours.max() <= 255))
    return scan_of(path, values[:, :3], colours=colours if is_colour else None)
