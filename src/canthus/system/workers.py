"""The one way in which we start joblib."""

import os
from pathlib import Path
from typing import Any

from joblib import Parallel


def parallel(jobs: int | None, **options: Any) -> Parallel:
    """joblib keeps its workers between calls, and left in an earlier folder they would read another file of a name."""
    return Parallel(jobs, initializer=os.chdir, initargs=(Path.cwd(),), **options)
