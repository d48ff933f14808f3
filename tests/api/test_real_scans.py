"""Real files as their publishers saved them. They are only ever tested on."""

import json

import numpy as np
import pytest

import canthus


@pytest.mark.parametrize("name", ["menpo", "cyberware", "rgbd_1", "truedepth_060", "mri"])
def test_the_face_is_found_in_the_right_unit(shared, name):
    entry = json.loads((shared / "scans/manifest.json").read_text("utf-8"))["scans"][name]
    face = canthus.locate(shared / "scans" / name / entry["file"])
    assert face.mm_per_unit == entry["mm_per_unit"]
    marks = face.landmark_set.in_mm().landmarks
    misses_mm = {name: np.linalg.norm(marks[name].position - at) for name, at in entry["reference_mm"].items()}
    # The reference is model-labelled, and good to a few millimetres.
    observed_mm = [miss_mm for name, miss_mm in misses_mm.items() if marks[name].observed]
    assert len(observed_mm) >= 2
    assert np.mean(observed_mm) < (4.5 if name == "mri" else 3)
    assert all(miss_mm < 2 + marks[name].radius95_mm for name, miss_mm in misses_mm.items())
    if published := entry.get("published_mm"):
        assert np.mean([np.linalg.norm(marks[name].position - at) for name, at in published.items()]) < 1.9
