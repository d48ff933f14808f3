"""One of the study's networks in a cache: its checkpoint while it trains, then its export."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from torch import nn

from canthus.datasets.corpus import Corpus, Split
from canthus.datasets.protocol import posed_view
from canthus.study.networks.designs import Design
from canthus.study.networks.recipe import StudyRecipe
from canthus.study.networks.tasks import study_task
from canthus.synthetic.seeds import Stream
from canthus.system.files import make_folder, replacing, write_all
from canthus.system.version import source_sha256
from canthus.training.bundle.export import export_network
from canthus.training.loop.team import Team
from canthus.training.loop.train import StepReport, spent_on, train


class Record(Struct, frozen=True):
    sha256: str
    """Of the export."""
    parameters: int
    steps: int
    core_seconds: float


@dataclass(frozen=True)
class StudyModel:
    design: Design
    recipe: StudyRecipe
    corpus: Corpus
    seed: int
    cache: Path

    @cached_property
    def fingerprint(self) -> str:
        settings = [source_sha256(), self.design.key, self.recipe, self.corpus.digest, self.seed]
        return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()

    def _file(self, name: str) -> Path:
        return self.cache / "models" / f"{self.design.architecture}-{self.fingerprint[:16]}" / name

    @property
    def export_path(self) -> Path:
        return self._file("network.onnx")

    @property
    def record(self) -> Record:
        return msgspec.json.decode(self._file("record.json").read_bytes(), type=Record)

    @property
    def is_exported(self) -> bool:
        """False for a damaged export too, which is then made again from the checkpoint."""
        try:
            return self.record.sha256 == hashlib.sha256(self.export_path.read_bytes()).hexdigest()
        except (OSError, msgspec.DecodeError):
            return False

    @property
    def share_done(self) -> float:
        """Of its training, which may be going on in another process."""
        try:
            return int(self._file("percent-done").read_text()) / 100
        except (OSError, ValueError):
            return 0.0

    def train(self, team: Team) -> Iterator[StepReport]:
        """Finish the training, then export."""
        checkpoint, percent_done = self._file("checkpoint.pt"), 0
        make_folder(checkpoint.parent)
        task = study_task(self.design, self.recipe, self.corpus, self.seed, team.device)
        for report in train(task, checkpoint, self.fingerprint, team):
            if team.leads and int(100 * report.share_done) > percent_done:
                percent_done = int(100 * report.share_done)
                write_all({self._file("percent-done"): b"%d" % percent_done})
            yield report
        if team.leads:
            self._export(task.network, checkpoint)

    def _export(self, network: nn.Module, checkpoint: Path) -> None:
        design, rng = self.design, Stream.STUDY_TRAINING.rng(self.seed)
        view = posed_view(self.corpus.sitter(Split.TRAIN, 0), rng, self.recipe.points)
        with replacing(self.export_path) as scratch:
            export_network(network, design.make_inputs(view.points_mm, self.recipe), design.outputs, scratch)
        parameters = sum(parameter.numel() for parameter in network.parameters())
        sha256 = hashlib.sha256(self.export_path.read_bytes()).hexdigest()
        record = Record(sha256, parameters, *spent_on(checkpoint, self.fingerprint))
        write_all({self._file("record.json"): msgspec.json.encode(record)})
