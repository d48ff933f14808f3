"""`canthus train`"""

import shlex
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from canthus.cli import data as sources
from canthus.cli.terminal import progress, say, say_table, working
from canthus.errors import UsageError
from canthus.system.extras import require_extra
from canthus.system.files import make_folder

if TYPE_CHECKING:
    from canthus.training.bundle.run import Run
    from canthus.training.fine_tuning.run import FineTuning

_ONLY = (
    "Train this network alone and make no bundle, so that several processes can share a run. "
    "'calibration' trains none, and fits the bound and the verdict of an existing bundle again."
)
_START = "The bundle to fine-tune on scans, or to calibrate. By default, the shipped one."
_JOBS = "How many processes share the calibration."


def train(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For checkpoints, and DIR/bundle.")],
    recipe: Annotated[Path | None, typer.Argument(metavar="[RECIPE]", help="TOML, in place of the defaults.")] = None,
    heads: sources.HeadsOption = None,
    facescape: sources.FaceScapeOption = None,
    scans: sources.ScansOption = None,
    vertices: sources.VerticesOption = None,
    splits: sources.SplitsOption = None,
    start: Annotated[Path | None, typer.Option("--start-from", metavar="DIR", help=_START)] = None,
    device: sources.TrainingDeviceOption = "cpu",
    only: Annotated[Literal["finder", "clean", "occlusion", "calibration"] | None, typer.Option(help=_ONLY)] = None,
    jobs: Annotated[int, typer.Option(min=1, help=_JOBS)] = 1,
) -> None:
    """Train a bundle on generated heads, or fine-tune one on your scans and landmarks.

    Run it again to resume.
    """
    with require_extra("train", "canthus train"):
        from canthus.model.loading import SHIPPED_BUNDLE
        from canthus.training.bundle.run import Run
        from canthus.training.fine_tuning.run import FineTuning
        from canthus.training.loop.team import join_team
        from canthus.training.recipe import STANDARD_RECIPE, FineTuningRecipe, Recipe, read_settings

    data = sources.Data(heads, facescape, scans, vertices, splits)
    data.refuse_inside(output)
    if (start and heads and only != "calibration") or (only in ("finder", "calibration") and not heads):
        raise UsageError("generated heads train or calibrate a bundle, and scans fine-tune a bundle's two experts")
    if (output / "bundle").exists():
        raise UsageError(f"{output / 'bundle'}: this run is finished; move that bundle away to make it again")
    # File names alone: the bundle is shared, and the trainer's folders are nobody's business.
    source = [f"--heads={path.name}" for path in heads or ()] or ["--facescape=DIR" if facescape else "--scans=DIR"]
    words = ["canthus", "train", *([recipe.name] if recipe else []), *source, f"--device={device}", "-o", output.name]
    with join_team(device) as team:
        if heads:
            run = Run(read_settings(recipe or STANDARD_RECIPE, Recipe), data.head_models(), output, team)
            if only != "calibration":
                _from_nothing(run, only, jobs, shlex.join(words))
            elif team.leads:
                _calibrate(run, start or SHIPPED_BUNDLE, jobs, shlex.join([*words, "--only=calibration"]))
        else:
            settings = read_settings(recipe, FineTuningRecipe) if recipe else FineTuningRecipe()
            corpus = data.labelled_scans(settings.seed, needs_five=False, jobs=1)
            _fine_tune(FineTuning(settings, corpus, start or SHIPPED_BUNDLE, output, team), only, shlex.join(words))


def _trained(run: "Run | FineTuning", names: Iterable[str]) -> dict[str, Any]:
    tasks = {name: run.task(name) for name in names}
    make_folder(run.folder)
    for name, task in tasks.items():
        recent_mm: deque[float] = deque(maxlen=100)
        with progress(f"Training {name}, in %", 100, shown=run.team.leads) as advance:
            for report in run.train(name, task):
                recent_mm.append(report.error_mm)
                advance(int(100 * report.share_done), f"step {report.step}, error {fmean(recent_mm):.2f} mm")
    return {name: task.network for name, task in tasks.items()}


def _from_nothing(run: "Run", only: str | None, jobs: int, command: str) -> None:
    from canthus.training.bundle.assemble import assemble, validation_steps
    from canthus.training.bundle.run import NETWORKS

    networks = _trained(run, [only] if only else NETWORKS)
    if run.team.leads and not only:
        if not (uncalibrated := run.folder / f"uncalibrated-{run.digest[:16]}").exists():
            with progress("Tuning", validation_steps(run)) as advance:
                assemble(run, networks, uncalibrated, command, advance)
        _calibrate(run, uncalibrated, jobs, command)


def _calibrate(run: "Run", start: Path, jobs: int, command: str) -> None:
    from canthus.training.bundle.recalibrate import recalibrate
    from canthus.training.calibrate.run import Calibrating

    calibrating = Calibrating(
        run.recipe.calibration, run.recipe.seed, run.heads, start, run.folder / "calibration", jobs
    )
    with progress("Calibrating", calibrating.steps) as advance:
        inherited = recalibrate(replace(calibrating, advance=advance), run.folder / "bundle", command)
    if inherited:
        say(f"Too few cases to calibrate these, which keep the numbers they had: {', '.join(inherited)}.", "yellow")
    say(f"Wrote {run.folder / 'bundle'}; use it with --model")


def _fine_tune(tuning: "FineTuning", only: str | None, command: str) -> None:
    from canthus.training.fine_tuning.adapt import adapt, adapted_face_model
    from canthus.training.fine_tuning.run import TUNED_NETWORKS

    with working("Placing your landmarks on the face model"):
        face_model = adapted_face_model(tuning)
    networks = _trained(tuning, [only] if only else TUNED_NETWORKS)
    if tuning.team.leads and not only:
        with working("Tuning"):
            scores = adapt(tuning, networks, face_model, tuning.folder / "bundle", command)
        rows = [(name, f"{s.mean_error_mm:.2f}", f"{s.within_radius} of {s.scans}") for name, s in scores.items()]
        say_table([("On the test split", "Mean error (mm)", "Within the radius"), *rows], (1, 2), has_header=True)
        say(f"Wrote {tuning.folder / 'bundle'}; use it with --model")
