import numpy as np
import pytest
from support import camera_view

import canthus


@pytest.fixture(scope="module")
def image(mesh):
    return canthus.locate(mesh)


@pytest.fixture(scope="module")
def view(head):
    return canthus.locate(camera_view(head, np.random.default_rng(3)))
