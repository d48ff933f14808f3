"""NRRD and MetaImage volumes, through SimpleITK, in LPS."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from canthus.geometry.rigid import rigid
from canthus.io.failures import beside
from canthus.io.volumes.skin import skin_of
from canthus.io.volumes.volume import Volume, check_size
from canthus.scan import Scan

_NRRD_DATA_FILE = re.compile(r"^data ?file: \s*(.*?)\s*$", re.IGNORECASE | re.MULTILINE)
_META_DATA_FILE = re.compile(r"^\s*ElementDataFile[^\n:=]*[:=][\s:=]*(.*?)\s*$", re.MULTILINE)
_HEADER_BYTES = 1 << 20


@contextmanager
def _silenced() -> Iterator[None]:
    """ITK and its codecs write to the process's standard error, and may quote DICOM tags there."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(original, 2)
        os.close(original)


def load_image(path: Path, image_io: str) -> Any:
    """The reader is named, so that a file's contents cannot choose another."""
    itk: Any = SimpleITK
    reader = itk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    try:
        with _silenced():
            reader.ReadImageInformation()
            check_size(reader.GetSize())
            return reader.Execute()
    except RuntimeError:
        raise ValueError(f"the image data of {path.name} are truncated, damaged or in an unknown encoding") from None


def _check_data_files(path: Path, is_nrrd: bool) -> None:
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES).decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")
    references = (_NRRD_DATA_FILE if is_nrrd else _META_DATA_FILE).findall(start)
    is_whole = len(start) < _HEADER_BYTES // 2 or ("\n\n" in start if is_nrrd else bool(references))
    if not is_whole:
        raise ValueError("its header has no end")
    for reference in references:
        if reference.startswith("LIST") or "%" in reference:
            raise ValueError("its data are spread over a list of files; save it as a single file")
        if is_nrrd or reference not in ("LOCAL", "Local", "local"):
            beside(path, reference).stat()


def read_itk_image(path: Path) -> Scan:
    is_nrrd = path.suffix.lower() in (".nrrd", ".nhdr")
    _check_data_files(path, is_nrrd)
    image = load_image(path, "NrrdImageIO" if is_nrrd else "MetaImageIO")
    if image.GetDimension() != 3 or image.GetNumberOfComponentsPerPixel() != 1:
        raise ValueError("it is not a single three-dimensional volume of grey values")
    lps_from_index = rigid(np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing(), image.GetOrigin())
    return skin_of(Volume(SimpleITK.GetArrayFromImage(image).T, lps_from_index, "LPS"), path)
