"""The options by which `train` and `evaluate` are told their data."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from canthus.cli.terminal import say, working
from canthus.errors import UsageError

if TYPE_CHECKING:
    from canthus.datasets.scan_corpus import ScanCorpus
    from canthus.synthetic.people.head_model import HeadModel

_HEADS = "Generate heads from this model: an .npz file, a folder of them, or a clone of ICT-FaceKit."
_VERTICES = "For --facescape: the toolkit's landmark_indices.npz, or a CSV of name,vertex."

HeadsOption = Annotated[list[Path] | None, typer.Option("--heads", metavar="PATH", help=_HEADS)]
FaceScapeOption = Annotated[Path | None, typer.Option("--facescape", metavar="DIR", help="Your copy of FaceScape.")]
ScansOption = Annotated[
    Path | None, typer.Option("--scans", metavar="DIR", help="Scans, each with a landmark file of the same stem.")
]
VerticesOption = Annotated[Path | None, typer.Option("--vertices", metavar="FILE", help=_VERTICES)]
SplitsOption = Annotated[
    Path | None, typer.Option("--splits", metavar="FILE", help="A CSV of subject,split, in place of 8:1:1.")
]
TrainingDeviceOption = Annotated[Literal["cpu", "cuda"], typer.Option("--device", help="Where to train.")]


@dataclass(frozen=True)
class Data:
    heads: list[Path] | None
    facescape: Path | None
    scans: Path | None
    vertices: Path | None
    splits: Path | None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.heads, self.facescape, self.scans))) != 1:
            raise UsageError("give one source of data: --heads, --facescape or --scans")
        if self.vertices and not self.facescape:
            raise UsageError("--vertices goes with --facescape")
        if self.splits and self.heads:
            raise UsageError("--splits goes with --facescape or --scans")

    def refuse_inside(self, *outputs: Path) -> None:
        for output in outputs:
            if self.scans and output.resolve().is_relative_to(self.scans.resolve()):
                raise UsageError(f"{output}: is inside the folder of scans, where its files would be taken for data")

    def head_models(self) -> "list[HeadModel]":
        from canthus.synthetic.people.facekit import read_head_models

        return [model for path in self.heads or () for model in read_head_models(path)]

    def labelled_scans(self, seed: int, *, needs_five: bool, jobs: int, records: Path | None = None) -> "ScanCorpus":
        from canthus.datasets.facescape import read_facescape
        from canthus.datasets.folder import read_folder

        with working("Checking every scan"):
            if self.facescape:
                corpus = read_facescape(self.facescape, self.vertices, self.splits, seed, jobs, records)
            else:
                corpus = read_folder(self.scans or Path(), self.splits, seed, needs_five, jobs, records)
        for split, scans in corpus.scans.items():
            say(f"{split.capitalize()}: {len(scans)} scans of {len(set(corpus.subjects(split)))} subjects")
        return corpus
