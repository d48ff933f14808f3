import shutil
from collections import Counter
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import draw_adult, landmark_vertices

import canthus
from canthus.datasets import checked as checking
from canthus.datasets.corpus import Split, split_subjects
from canthus.datasets.facescape import read_facescape
from canthus.datasets.folder import read_folder
from canthus.datasets.generated import GeneratedCorpus
from canthus.datasets.protocol import POINTS, posed_view
from canthus.geometry.cloud import Cloud
from canthus.geometry.rigid import lengths, move
from canthus.io.write import SCAN_WRITERS
from canthus.landmarks import FIVE, upright_from_five
from canthus.synthetic.people.facekit import read_head_models
from canthus.synthetic.people.persons import with_expression
from canthus.synthetic.scenes import damaged_scan

STEMS = ["p1_calm", "p1_smile", "p2", "p3", "p4"]


def subjects_of(corpus):
    return {split.value: sorted(set(corpus.subjects(split))) for split in Split}


def test_subjects_split_eight_to_one_to_one_whatever_their_order():
    names = [str(number) for number in range(100)]
    splits = split_subjects(names, 1)
    assert Counter(splits.values()) == {Split.TRAIN: 80, Split.VALIDATION: 10, Split.TEST: 10}
    assert splits == split_subjects(names[::-1], 1) != split_subjects(names, 2)


def test_generated_people_keep_to_one_split_and_have_the_papers_sizes(heads):
    corpus = GeneratedCorpus(heads, 1690, 10, 1)
    assert [len(corpus.subjects(split)) for split in Split] == [13_520, 1690, 1690]
    assert sum(map(len, subjects_of(corpus).values())) == len(set().union(*subjects_of(corpus).values())) == 1690
    first, again, same_person, other = (corpus.sitter(Split.TEST, index) for index in (0, 0, 9, 10))
    assert_array_equal(first.vertices, again.vertices)
    assert first.size == same_person.size != other.size


def test_a_folder_of_head_models_puts_the_fully_labelled_one_first(shared):
    assert [len(model.landmark_names) for model in read_head_models(shared / "heads")] == [37, 5]


def test_a_folder_is_read_upright_in_millimetres_by_subject(laboratory, tmp_path, rng):
    truth = laboratory(STEMS)
    (tmp_path / "lab/._p2.ply").write_text("as macOS leaves it")
    (tmp_path / "lab/p2.png").write_text("a texture")
    corpus = read_folder(tmp_path / "lab", None, 1, True, 1)
    assert sorted(name for names in subjects_of(corpus).values() for name in names) == ["p1", "p2", "p3", "p4"]
    five_mm = 1000 * np.array([truth[corpus.scans[Split.TEST][0].entry.scan][name] for name in FIVE])
    face = corpus.sitter(Split.TEST, 0)
    assert_allclose(face.five, move(upright_from_five(five_mm), five_mm), atol=1e-6)
    view = posed_view(face, rng, POINTS)
    assert len(view.points_mm) == POINTS
    assert Cloud(view.points_mm).nearest(view.five_mm)[0].max() < 2.5


def test_clouds_serve_as_meshes_do_and_a_changed_label_changes_the_digest(laboratory, tmp_path, save, rng):
    for path in laboratory(STEMS[2:]):
        corners = (scan := canthus.read(path)).points[scan.triangles]
        save(path, np.vstack([rng.dirichlet([1, 1, 1]) @ corners for _ in range(6)]))
    corpus = read_folder(tmp_path / "lab", None, 1, True, 1)
    assert len(damaged_scan(corpus.sitter(Split.TRAIN, 0), rng, 2.0, 120)) > 400
    assert corpus.digest == read_folder(tmp_path / "lab", None, 1, True, 1).digest
    labels = path.with_suffix(".csv")
    labels.write_text("".join(labels.read_text("utf-8").splitlines(keepends=True)[:-1]))
    assert corpus.digest != read_folder(tmp_path / "lab", None, 1, True, 1).digest


@pytest.mark.parametrize(
    "text",
    [
        "subject,split\np1,test\np2,train\np3,validation\np4,none\n",
        '\ufeff"Split";"Subject";"Age"\r\n"Test";"p1";3\r\ntrain; p2 ;4\r\nval;p3;\r\nnone;p4;\r\n;;\r\n',
    ],
)
def test_a_stated_split_is_followed(laboratory, tmp_path, text):
    laboratory(STEMS)
    (tmp_path / "lab/splits.csv").write_bytes(text.encode())
    corpus = read_folder(tmp_path / "lab", None, 1, True, 1)
    assert subjects_of(corpus) == {"train": ["p2"], "validation": ["p3"], "test": ["p1"]}


def test_a_subjects_accent_matches_however_the_file_system_spells_it(laboratory, tmp_path):
    laboratory(["Zoe\N{COMBINING DIAERESIS}/scan", "b/scan", "c/scan"])
    (tmp_path / "lab/splits.csv").write_text("subject,split\nZo\xeb,test\nb,train\nc,validation", "utf-8")
    assert read_folder(tmp_path / "lab", None, 1, True, 1).subjects(Split.TEST) == ["Zo\xeb"]


def edit(path, change):
    path.write_text(change(path.read_text("utf-8")))


def splits(text):
    return lambda lab: (lab / "splits.csv").write_text("subject,split\n" + text.replace(" ", "\n"))


def into_split_folders(lab):
    for stem, split in zip(STEMS, ["train", "test", "train", "validation", "test"], strict=True):
        (lab / split).mkdir(exist_ok=True)
        for path in list(lab.glob(f"{stem}.*")):
            path.rename(lab / split / path.name)


def one_scan_twice(lab):
    splits("p1,train p2,train p3,validation p4,test")(lab)
    for suffix in (".ply", ".csv"):
        shutil.copy(lab / f"p2{suffix}", lab / f"p4{suffix}")


def sides_swapped(text):
    return text.replace("left", "other").replace("right", "left").replace("other", "right")


FAULTS = {
    "p2.ply: has no landmark file": lambda lab: (lab / "p2.csv").unlink(),
    "p2.csv: has no scan": lambda lab: (lab / "p2.ply").unlink(),
    "needs one scan and one landmark file": lambda lab: (lab / "p2.json").write_text("{}"),
    "p2.ply: cannot be read": lambda lab: (lab / "p2.ply").write_bytes((lab / "p2.ply").read_bytes()[:900]),
    "lacks nasal_tip": lambda lab: edit(lab / "p2.csv", lambda text: text.replace("nasal_tip", "prn")),
    "left and right are the subject's": lambda lab: edit(lab / "p2.csv", sides_swapped),
    "RAS against LPS": lambda lab: shutil.copy(lab / "p3.csv", lab / "p2.csv"),
    "'p1' is in two splits, train and test": splits("p1,train p2,train p3,val p4,test p1,test"),
    "'p1' is in two splits, test and train": into_split_folders,
    "is the same scan as": one_scan_twice,
    "'p4' is in no split": splits("p1,train p2,test p3,val"),
    "'p9' has no scan": splits("p9,train"),
    "no subject is in the validation split": splits("p1,train p2,train p3,test p4,test"),
    "a study needs 2 samples in each split": lambda lab: None,
    "is not a folder": shutil.rmtree,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_in_a_folder_stops_the_study_before_training(run, laboratory, tmp_path, cause):
    laboratory(STEMS)
    FAULTS[cause](tmp_path / "lab")
    status, _, err = run("evaluate", "--scans", "lab", "-o", "out", "--jobs", "1")
    assert (status, err.count("canthus: ")) == (1, 1)
    assert cause in err
    assert {path.parent.name for path in tmp_path.glob("out/**/*.*")} <= {"checked"}


@pytest.fixture
def facescape(heads, tmp_path, rng):
    """Generated heads in FaceScape's layout, with the toolkit's file."""
    for subject in range(1, 5):
        person = draw_adult(heads, rng)
        (folder := tmp_path / f"facescape/{subject}/models_reg").mkdir(parents=True)
        for name, head in (("1_neutral", person), ("10_dimpler", with_expression(person, rng))):
            scan = canthus.Scan(head.vertices.astype(float), heads.triangles[heads.exposed])
            (folder / f"{name}.obj").write_bytes(SCAN_WRITERS[".obj"](scan))
    sixty_eight = np.zeros(68, int)
    sixty_eight[[36, 45, 30]] = np.array(list(landmark_vertices(heads).values()))[:3]
    np.savez(tmp_path / "facescape/landmark_indices.npz", v10=sixty_eight)
    return tmp_path / "facescape"


def test_facescape_takes_the_users_vertices(facescape, heads, tmp_path):
    rows = [f"{name.replace('_', ' ').title()},{landmark_vertices(heads)[name]}" for name in FIVE]
    (tmp_path / "vertices.csv").write_text("\n".join(["name,vertex", *rows]))
    corpus = read_facescape(facescape, tmp_path / "vertices.csv", None, 1, 1)
    assert [len(corpus.subjects(split)) for split in Split] == [4, 2, 2]
    assert "model-labelled" not in corpus.description
    scan = corpus.scans[Split.TEST][1]
    five = canthus.read(scan.entry.scan).points[np.array(list(landmark_vertices(heads).values()))[:5]]
    assert_allclose(scan.five_mm, move(upright_from_five(five), five), atol=1e-6)


def test_facescape_without_nasolabial_points_has_them_model_labelled(facescape, heads):
    corpus = read_facescape(facescape, None, None, 1, 1)
    vertices = [corpus.scans[Split.TRAIN][0].entry.labels[name] for name in FIVE]
    assert vertices[:3] == np.array(list(landmark_vertices(heads).values()))[:3].tolist()
    assert (
        lengths(heads.neutral[vertices] - heads.neutral[np.array(list(landmark_vertices(heads).values()))[:5]]).max()
        < 4
    )
    assert "model-labelled vertices (right_nasolabial" in corpus.description


def test_only_a_changed_scan_is_checked_again(laboratory, tmp_path, monkeypatch):
    laboratory(STEMS)
    read = partial(read_folder, tmp_path / "lab", None, 1, True, 1, tmp_path / "records")
    first, checked, actual = read(), [], checking.read_labelled
    monkeypatch.setattr(checking, "read_labelled", lambda *given: checked.append(given[0].subject) or actual(*given))
    assert (read().digest, checked) == (first.digest, [])
    assert_array_equal(read().sitter(Split.TEST, 0).vertices, first.sitter(Split.TEST, 0).vertices)
    for path in tmp_path.glob("lab/p3.*"):
        path.write_bytes(path.read_bytes())
        read()
    assert checked == ["p3", "p3"]
    for path in tmp_path.glob("records/*"):
        path.write_text("{")
    assert read().digest == first.digest


def test_the_study_runs_on_facescape(run, facescape, tmp_path):
    training = "steps = 2, batch = 1, width = 12, layers = 1, graphs = { voxel_mm = 8 }"
    (tmp_path / "small.toml").write_text(f"seed = 1\ntraining = {{ {training} }}")
    outcome = run("evaluate", "--preset", "small.toml", "--facescape", facescape, "--table", 4, "-j", 2, "-o", "out")
    assert outcome.status == 0
    assert "Test: 2 scans of 1 subjects" in outcome.out
    page = (tmp_path / "out/index.html").read_text("utf-8")
    assert "copy of FaceScape, with model-labelled" in page
    assert "Table 4." in page


FACESCAPE_FAULTS = {
    "3/models_reg/10_dimpler.obj: is missing": lambda root: (root / "3/models_reg/10_dimpler.obj").unlink(),
    "2/models_reg/10_dimpler.obj: is missing": lambda root: (root / "2/models_reg").rename(root / "2/models"),
    "holds no landmark_indices.npz": lambda root: (root / "landmark_indices.npz").unlink(),
    "is not FaceScape": lambda root: [shutil.rmtree(path) for path in list(root.glob("[0-9]"))],
    "their numbers differ": lambda root: edit(root / "1/models_reg/10_dimpler.obj", lambda text: text + "v 0 0 0\n"),
}


@pytest.mark.parametrize("cause", FACESCAPE_FAULTS)
def test_a_fault_in_facescape_stops_the_study_before_training(run, facescape, tmp_path, cause):
    FACESCAPE_FAULTS[cause](facescape)
    status, _, err = run("evaluate", "--facescape", facescape, "-o", "out", "--jobs", "1")
    assert status == 1
    assert cause in err
    assert {path.parent.name for path in tmp_path.glob("out/**/*.*")} <= {"checked"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give one source of data"),
        ("--heads a --scans b", "give one source of data"),
        ("--scans a --vertices b", "--vertices goes with --facescape"),
        ("--heads a --splits b", "--splits goes with --facescape or --scans"),
        ("--scans .", "is inside the folder of scans"),
    ],
)
@pytest.mark.parametrize("command", ["train", "evaluate"])
def test_data_options_that_do_not_go_together_are_refused(run, command, arguments, cause):
    status, _, err = run(command, *arguments.split(), "-o", "out")
    assert (status, cause in err) == (2, True)
