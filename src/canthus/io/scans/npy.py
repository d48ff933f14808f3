"""A NumPy array of points. Never unpickled."""

import math
from pathlib import Path

import numpy as np

from canthus.io.limits import check_points
from canthus.scan import Scan


def read_npy(path: Path) -> Scan:
    with path.open("rb") as file:
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        check_points(math.prod(header(file)[0]) // 3)
        file.seek(0)
        try:
            array = np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            cause = "it holds pickled objects, which are never loaded" if "pickle" in str(error) else None
            raise ValueError(cause or "it is truncated, or not an array") from error
    is_table = array.ndim == 2 and array.shape[1] in range(3, 13)
    is_organised = array.ndim == 3 and array.shape[2] == 3
    if not (is_table or is_organised):
        raise ValueError(f"expected x, y and z in the first columns of (N, 3) or (H, W, 3), not shape {array.shape}")
    return Scan.from_points(array[..., :3].reshape(-1, 3), str(path))
