"""The four batch functions take the same options, resume, and load the bundle once."""

import gc
import logging
import shutil
from pathlib import Path

import pytest

import canthus
from canthus.model import loading
from canthus.system import version

FUNCTIONS = {
    "locate_many": lambda scans, **options: canthus.locate_many(scans, **options),
    "measure_many": lambda scans, **options: canthus.measure_many(scans, **options),
    "cohort": lambda scans, **options: canthus.cohort(scans, **options),
    "compare_many": lambda scans, **options: canthus.compare_many([(scan, scan) for scan in scans], **options),
}


@pytest.fixture
def scans(save, cloud, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [save("a.ply", cloud), save("b.ply", cloud + 1)]


def resumed(caplog, call):
    caplog.clear()
    with caplog.at_level(logging.INFO, "canthus.batch"):
        batch = call()
    return caplog.text.count("up to date"), batch.as_bytes(".json")


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("in_memory", [False, True])
def test_it_redoes_only_what_has_changed(name, in_memory, scans, save, cloud, caplog):
    def call():
        given = [canthus.read(scan).points for scan in scans] if in_memory else scans
        return FUNCTIONS[name](given, results="kept")

    (none, first), (both, again) = resumed(caplog, call), resumed(caplog, call)
    assert (none, both, again) == (0, 2, first)
    save("b.ply", cloud + 2)
    assert resumed(caplog, call)[0] == 1


@pytest.mark.parametrize("name", FUNCTIONS)
def test_it_takes_the_common_options_and_loads_the_bundle_once(name, scans, face, monkeypatch):
    folder, networks, steps = shutil.copytree(loading.SHIPPED_BUNDLE, Path("bundle")), [], []
    scheme, network = canthus.Scheme(face, {"mine": face.landmarks["glabella"].position}), loading.Network
    monkeypatch.setattr(loading, "Network", lambda *given: networks.append(1) or network(*given))
    batch = FUNCTIONS[name](scans, units="mm", scheme=scheme, model=folder, jobs=1, on_progress=lambda: steps.append(1))
    assert (len(batch), len(steps), len(networks)) == (2, 2, 3)
    FUNCTIONS[name](scans[:1], model=canthus.load_bundle(folder))
    assert len(networks) == 3
    with pytest.raises(TypeError, match="'job'"):
        FUNCTIONS[name](scans, job=2)


def test_a_compared_pair_is_redone_after_a_correction_or_another_option(scans, caplog):
    def compared(**options):
        return resumed(caplog, lambda: canthus.compare_many([scans], results="kept", **options))

    compared()
    (row,) = canthus.locate_many(scans[:1], results="kept")
    assert compared()[0] == 1
    row.marks.only(set(row.marks.landmarks) - {"pogonion"}).save(Path("kept", row.landmark_file))
    kept, written = compared()
    assert (kept, b"Corrected by hand" in written) == (0, True)
    assert compared(regions=["nose"])[0] == 0


def test_an_edit_of_the_source_redoes_a_batch(scans, caplog, monkeypatch):
    canthus.locate_many(scans, results="kept")
    monkeypatch.setattr(version, "_SOURCE_SUFFIXES", (".py",))
    version.source_sha256.cache_clear()
    assert resumed(caplog, lambda: canthus.locate_many(scans, results="kept"))[0] == 0
    version.source_sha256.cache_clear()


def test_a_batch_with_no_results_folder_leaves_no_face_behind(scans):
    batch = canthus.measure_many(scans)
    folder = batch[0].shape_file.parent
    assert batch.save("sheet.html")
    del batch
    gc.collect()
    assert not folder.exists()


def test_scans_in_memory_need_their_own_names_and_cannot_have_a_files_correction(scans, cloud):
    with pytest.raises(canthus.UsageError, match="two scans have the name"):
        canthus.locate_many([canthus.read(scans[0])] * 2)
    with pytest.raises(canthus.UsageError, match="found by a scan's file"):
        canthus.locate_many([cloud], corrections="canthus-corrections")
