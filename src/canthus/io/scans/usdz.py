"""USDZ, as Apple's scanning apps export it. Exporters disagree on the unit, so none is assumed.

OpenUSD parses by recursion, and a small file can overflow its stack. So it runs in a process of its own.
"""

import subprocess
import sys
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from canthus.io.archives import unpacked
from canthus.io.limits import MOST_NESTING
from canthus.io.scans.parts import scan_of
from canthus.scan import Scan

if find_spec("pxr") is None:
    raise ModuleNotFoundError(name="pxr")


def read_usdz(path: Path) -> Scan:
    with ZipFile(path) as archive:
        root_name = archive.namelist()[0]  # the format puts the root layer first
    with unpacked(path) as folder:
        command = [sys.executable, "-P", "-m", "canthus.io.scans.usd_scene", str(folder), root_name]
        done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        raise ValueError(f"its scene is damaged, or is nested over the limit of {MOST_NESTING} levels")
    with np.load(BytesIO(done.stdout)) as arrays:
        if "refusal" in arrays:
            raise ValueError(str(arrays["refusal"]))
        return scan_of(path, arrays["points"], arrays.get("triangles"), arrays.get("colours"))
