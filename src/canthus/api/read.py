"""`canthus.read`"""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from canthus.api.sources import Source
from canthus.io import read as files
from canthus.io.companions import files_of
from canthus.io.objects import as_intrinsics, scan_of_object
from canthus.scan import Scan

_log = logging.getLogger(__name__)


class ReadOptions(TypedDict, total=False):
    """The keywords of `read`, for the functions that read many scans."""

    series: int | None
    intrinsics: Any
    depth_scale_mm: float | None
    skin_level: float | None


def read(
    path: Source,
    *,
    series: int | None = None,
    intrinsics: Any = None,
    depth_scale_mm: float | None = None,
    skin_level: float | None = None,
) -> Scan:
    """Read a mesh, cloud or depth image, or the skin of a CT or MRI, in its own coordinates and units.

    Every function that takes a scan calls this on it, so call it yourself only to give these options.

    Args:
        path: A file, a zip of one scan, or a folder of DICOM files. Or in memory: an (N, 3) array; a mesh or cloud of
            trimesh, Open3D or PyVista; an image of nibabel or SimpleITK; or a (height, width) array of depths.
        series: Which series of a DICOM folder, by its place in the list that the error gives.
        intrinsics: For depths: (fx, fy, cx, cy), a (3, 3) camera matrix, a JSON file or a dictionary of its fields, or
            Open3D's or RealSense's own object. For a file, it is by default the JSON file of the same stem.
        depth_scale_mm: For depths, the millimetres in one stored step. By default, the JSON's, or 1.
        skin_level: For a CT or MRI, the grey value of the skin's surface. By default it is found from the volume.

    Returns:
        The scan: (N, 3) points, and (F, 3) triangles if it has any.

    Raises:
        InputError: The file is missing, damaged or of an unknown kind, or the object is not a scan.

    Examples:
        >>> canthus.read("mri.nii").space
        'RAS'
        >>> canthus.read(np.full((240, 320), 500, np.uint16), intrinsics=(300, 300, 160, 120)).points.shape
        (76800, 3)
    """
    if isinstance(path, Scan):
        return path
    camera = as_intrinsics(intrinsics)
    if isinstance(path, str | os.PathLike):
        scan = files.read(path, series=series, intrinsics=camera, depth_scale_mm=depth_scale_mm, skin_level=skin_level)
        own_files = dict.fromkeys(file.absolute() for file in (Path(path), *files_of(Path(path), camera)))
        scan = replace(scan, input_files=tuple(own_files))
    else:
        scan = scan_of_object(path, camera, depth_scale_mm, skin_level)
    _log.info("%s: %s", scan.name, scan.summary)
    return scan
