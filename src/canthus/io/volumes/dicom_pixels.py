"""The stored values of a DICOM file's frames."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pydicom
import SimpleITK
from numpy.typing import NDArray
from pydicom.uid import MultiFrameGrayscaleWordSecondaryCaptureImageStorage, RLELossless

from canthus.io.volumes.itk import load_image

_IMAGE_PIXEL_TAGS = (
    "SamplesPerPixel",
    "NumberOfFrames",
    "Rows",
    "Columns",
    "BitsAllocated",
    "BitsStored",
    "HighBit",
    "PixelRepresentation",
    "PixelData",
)


def stored_frames(path: Path) -> NDArray[Any]:
    """(frames, rows, columns), before any rescaling."""
    try:
        image = pydicom.dcmread(path)
        syntax = image.file_meta.TransferSyntaxUID
        values = _decode_with_itk(image) if syntax.is_compressed and syntax != RLELossless else image.pixel_array
        return values.reshape(-1, int(image.Rows), int(image.Columns))
    except MemoryError:
        raise
    except Exception:  # either library's own message may quote a tag's value
        raise ValueError(f"the image data of {path.name} are truncated, damaged or in an unknown encoding") from None


def _decode_with_itk(image: pydicom.Dataset) -> NDArray[Any]:
    """pydicom has no permissive decoder of lossless JPEG.

    ITK is given the pixels alone: it refuses some valid geometry, such as a slice spacing of 0, and may print tags.
    """
    bare = pydicom.Dataset()
    for keyword in _IMAGE_PIXEL_TAGS:
        if keyword in image:
            bare.add(image[keyword])
    bare.PhotometricInterpretation = "MONOCHROME2"  # or ITK would invert a MONOCHROME1 image, which pydicom does not
    bare.SOPClassUID, bare.SOPInstanceUID = MultiFrameGrayscaleWordSecondaryCaptureImageStorage, "1.2"
    bare.file_meta = pydicom.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = image.file_meta.TransferSyntaxUID
    with TemporaryDirectory(prefix="canthus-") as folder:
        bare.save_as(path := Path(folder, "pixels.dcm"), enforce_file_format=True)
        values: NDArray[Any] = SimpleITK.GetArrayFromImage(load_image(path, "GDCMImageIO"))
        return values
