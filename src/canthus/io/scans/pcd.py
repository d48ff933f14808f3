"""The Point Cloud Library's PCD, in all three encodings, through pypcd4."""

import re
from io import BufferedReader, BytesIO
from pathlib import Path

import numpy as np
from pypcd4.pypcd4 import PointCloud

from canthus.io.limits import check_points, check_unpacked
from canthus.io.scans.parts import scan_of, truncated
from canthus.scan import Scan

_MOST_FIELD_VALUES = 4096


def read_pcd(path: Path) -> Scan:
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if not (end := re.search(rb"^DATA (\w+)[ \t]*\r?\n", data[:10_000], re.MULTILINE)):
        raise ValueError("its header has no DATA line")
    header, body = re.sub(rb"#.*", b"", data[: end.end()]), data[end.end() :]
    check_points(sum(map(int, re.findall(rb"POINTS\s+(\d+)", header))))
    if any(int(count) > _MOST_FIELD_VALUES for line in re.findall(rb"COUNT(.*)", header) for count in line.split()):
        raise ValueError(f"a field is over the limit of {_MOST_FIELD_VALUES} values")
    if end[1] == b"binary_compressed":
        check_unpacked(int.from_bytes(body[4:8], "little"))
    if end[1] == b"ascii":  # pypcd4 takes only single spaces
        body = b"\n".join(b" ".join(row.split()) for row in body.splitlines())
    try:
        cloud = PointCloud.from_fileobj(BufferedReader(BytesIO(header + body)))
    except (ValueError, TypeError) as error:
        raise ValueError("it is truncated, or its data do not match its header") from error
    rows = np.atleast_1d(cloud.pc_data)
    if len(rows) < cloud.metadata.points:
        raise truncated(len(rows), cloud.metadata.points, "points")
    if not {"x", "y", "z"} <= set(cloud.fields):
        raise ValueError("it has no x, y and z fields")
    packed = [rows[name] for name in ("rgb", "rgba") if name in cloud.fields and rows[name].itemsize == 4]
    colours = np.ascontiguousarray(packed[0]).view(np.uint8).reshape(-1, 4)[:, 2::-1] if packed else None
    return scan_of(path, np.column_stack([rows[axis] for axis in "xyz"]), colours=colours)
