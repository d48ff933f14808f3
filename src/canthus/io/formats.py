"""The kinds of scan file, and how each is recognised."""

import os
from dataclasses import dataclass
from pathlib import Path

from canthus.io.scans.camera import Camera

Intrinsics = str | os.PathLike[str] | tuple[float, float, float, float] | Camera
"""A JSON file, (fx, fy, cx, cy), or all that is known of the camera."""


@dataclass(frozen=True)
class Format:
    kind: str
    reader: str
    """Module and function under `canthus.io`, imported on use because some libraries are slow to load."""
    extra: str = "volumes"
    options: tuple[str, ...] = ()


DICOM = Format("DICOM", "volumes.dicom.read_dicom", options=("series", "skin_level"))
DEPTH = Format("a depth PNG or TIFF", "scans.depth.read_depth", options=("intrinsics", "depth_scale_mm"))
TEXT = Format("a text table", "scans.columns.read_columns")
ZIP = Format("ZIP", "read.read_zip", options=("series", "intrinsics", "depth_scale_mm", "skin_level"))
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
    ".xyz .txt .csv .tsv .asc .pts": TEXT,
    ".wrl .wrz .vrml": Format("VRML", "scans.vrml.read_vrml"),
    ".usdz": Format("USDZ (a ZIP)", "scans.usdz.read_usdz", extra="scanners"),
    ".zip": ZIP,
    ".png .tif .tiff": DEPTH,
    ".nii .nii.gz .mgz .mgh": Format("NIfTI or MGZ", "volumes.nifti.read_nifti", options=("skin_level",)),
    ".nrrd .nhdr .mha .mhd": Format("NRRD or MetaImage", "volumes.itk.read_itk_image", options=("skin_level",)),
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
