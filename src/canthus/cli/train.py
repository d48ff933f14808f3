"""`canthus train`"""

import shlex
from collections import deque
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal

import typer

from canthus.cli.terminal import progress, say
from canthus.errors import OutputError, UsageError, one_line
from canthus.extras import needing

_HEADS = "A head model: an .npz file or a clone of ICT-FaceKit. Further ones add variety for the finder."
_ONLY = "Train this network alone and make no bundle, so that several processes can share a run."


def train(
    heads: Annotated[list[Path], typer.Option(metavar="PATH", help=_HEADS)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For checkpoints, and DIR/bundle.")],
    recipe: Annotated[
        Path | None, typer.Argument(metavar="[RECIPE]", help="TOML; by default the shipped bundle's.")
    ] = None,
    device: Annotated[Literal["cpu", "cuda"], typer.Option(help="Where to train.")] = "cpu",
    only: Annotated[Literal["finder", "clean", "occlusion"] | None, typer.Option(help=_ONLY)] = None,
) -> None:
    """Train a model bundle from a recipe. Run it again to resume."""
    with needing("train", "canthus train"):
        from canthus.datasets.facekit import read_head_model
        from canthus.training.assemble import assemble, validation_steps
        from canthus.training.recipe import STANDARD_RECIPE, read_recipe
        from canthus.training.run import NETWORKS, Run, usable_device

    bundle = output / "bundle"
    if bundle.exists():
        raise UsageError(f"{bundle}: this run is finished; move that bundle away to make it again")
    run = Run(
        read_recipe(recipe or STANDARD_RECIPE), [read_head_model(path) for path in heads], output, usable_device(device)
    )
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"{output}: cannot be written: {one_line(error)}") from error

    tasks = {name: run.task(name) for name in ([only] if only else NETWORKS)}
    for name, task in tasks.items():
        recent_mm: deque[float] = deque(maxlen=100)
        with progress(f"Training {name}", task.steps) as advance:
            for report in run.train(name, task):
                recent_mm.append(report.error_mm)
                advance(report.step, f"error {fmean(recent_mm):.2f} mm")
    if only:
        return
    # File names alone: the bundle is shared, and the trainer's folders are nobody's business.
    words = ["canthus", "train", *([recipe.name] if recipe else []), *(f"--heads={path.name}" for path in heads)]
    command = shlex.join([*words, f"--device={device}", "-o", output.name])
    with progress("Tuning", validation_steps(run)) as advance:
        assemble(run, {name: task.network for name, task in tasks.items()}, bundle, command, advance)
    say(f"Wrote {bundle}; use it with --model")
