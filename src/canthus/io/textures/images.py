"""Find the images that a mesh names, and decode each one once."""

from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from canthus.errors import InputError
from canthus.geometry.arrays import Floats, Indices
from canthus.io.failures import beside
from canthus.io.limits import check_unpacked
from canthus.texture import Texture

_UNTEXTURED = np.full((1, 1, 3), 190, np.uint8)  # for a part that has no image, beside parts that have


def read_named(mesh: Path, reference: str) -> bytes | None:
    """Return the file of this name in or below the mesh's folder. A path on another machine gives just its name."""
    written = PureWindowsPath(reference.strip().strip("\"'"))  # which takes either slash, and knows drives
    name = written.name if written.anchor else written.as_posix()
    for spelling in (name, unquote(name)):
        with suppress(InputError, OSError, ValueError):
            return beside(mesh, spelling).read_bytes()
    return None


def texture_of(files: Sequence[bytes | None], file_numbers: Indices, corner_uvs: Floats) -> Texture | None:
    """Return None if no triangle has an image. Those of the number -1, or of a missing or damaged file, are grey."""
    images: list[NDArray[np.uint8]] = []
    known: dict[bytes | None, int] = {}
    numbers = np.zeros(len(files) + 1, np.int64)
    for file_number in np.unique(file_numbers):
        if (data := [*files, None][file_number]) not in known:
            known[data] = len(images)
            images.append(_decoded(data))
            check_unpacked(sum(image.nbytes for image in images))
        numbers[file_number] = known[data]
    if all(image is _UNTEXTURED for image in images):
        return None
    return Texture(tuple(images), numbers[file_numbers], np.nan_to_num(corner_uvs, posinf=0, neginf=0))


def _decoded(data: bytes | None) -> NDArray[np.uint8]:
    with suppress(OSError), Image.open(BytesIO(data or b"")) as image:
        return np.asarray(image.convert("RGB"))
    return _UNTEXTURED
