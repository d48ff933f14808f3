"""Choose the reader for a scan by its name."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from canthus.errors import InputError
from canthus.io.failures import reading
from canthus.scan import Scan
from canthus.system.extras import needing


@dataclass(frozen=True)
class Format:
    kind: str
    reader: str
    """Module and function under `canthus.io`, imported on use because some libraries are slow to load."""
    extra: str = "volumes"
    options: tuple[str, ...] = ()


DICOM = Format("DICOM", "volumes.dicom.read_dicom", options=("series",))
_FREESURFER = Format("FreeSurfer surface", "volumes.nifti.read_freesurfer_surface")
_FORMATS = {
    ".ply": Format("PLY", "scans.ply.read_ply"),
    ".obj": Format("OBJ", "scans.obj.read_obj"),
    ".stl": Format("STL", "scans.stl.read_stl"),
    ".off": Format("OFF", "scans.off.read_off"),
    ".gltf .glb": Format("glTF or GLB", "scans.gltf.read_gltf"),
    ".pcd": Format("PCD", "scans.pcd.read_pcd"),
    ".vtk": Format("VTK", "scans.vtk.read_vtk"),
    ".vtp": Format("VTP", "scans.vtp.read_vtp"),
    ".npy": Format("NPY", "scans.npy.read_npy"),
    ".xyz .txt .csv .tsv .asc .pts": Format("a text table", "scans.columns.read_columns"),
    ".png .tif .tiff": Format(
        "a depth PNG or TIFF", "scans.depth.read_depth", options=("intrinsics", "depth_scale_mm")
    ),
    ".nii .nii.gz .mgz .mgh": Format("NIfTI or MGZ", "volumes.nifti.read_nifti"),
    ".nrrd .nhdr .mha .mhd": Format("NRRD or MetaImage", "volumes.itk.read_itk_image"),
    ".dcm .ima": DICOM,
    ".surf .seghead .smseghead": _FREESURFER,
    ".fif": Format("an MNE head surface", "fif.read_head_surface", extra="meg"),
}
FORMATS = {suffix: entry for suffixes, entry in _FORMATS.items() for suffix in suffixes.split()}


def suffix_of(path: Path) -> str:
    """The lower-case extension, counting `.nii.gz` and `.mrk.json` as one."""
    name = path.name.lower()
    return next((double for double in (".nii.gz", ".mrk.json") if name.endswith(double)), path.suffix.lower())


def format_of(path: Path) -> Format | None:
    """DICOM and FreeSurfer files often have no extension, and are known by their first bytes."""
    if path.is_dir():
        return DICOM
    if known := FORMATS.get(suffix_of(path)):
        return known
    with path.open("rb") as file:
        start = file.read(132)
    return DICOM if start[128:] == b"DICM" else _FREESURFER if start.startswith(b"\xff\xff\xfe") else None


def read(
    path: str | os.PathLike[str],
    *,
    series: int | None = None,
    intrinsics: str | os.PathLike[str] | tuple[float, float, float, float] | None = None,
    depth_scale_mm: float | None = None,
) -> Scan:
    """Read a mesh, cloud or depth image, or the skin of a CT or MRI, in its own coordinates and units.

    Args:
        path: A file, or a folder of DICOM files.
        series: Which series of a DICOM folder, by its place in the list that the error gives.
        intrinsics: For a depth image, a JSON file or (fx, fy, cx, cy). By default, the JSON file of the same stem.
        depth_scale_mm: For a depth image, the millimetres in one stored step. By default, the JSON's, or 1.

    Raises:
        InputError: The file is missing, damaged or of an unknown kind.
    """
    path = Path(path)
    with reading(path, "a scan"):
        entry = format_of(path)
    if entry is None:
        raise InputError(f"{path}: unknown kind of file; the extension should be one of {' '.join(FORMATS)}")
    module, _, function = entry.reader.rpartition(".")
    with needing(entry.extra, f"{path}: reading {entry.kind}"):
        reader: Callable[..., Scan] = getattr(import_module(f"canthus.io.{module}"), function)
    options = {"series": series, "intrinsics": intrinsics, "depth_scale_mm": depth_scale_mm}
    with reading(path, entry.kind):
        return replace(reader(path, **{name: options[name] for name in entry.options}), name=str(path))
