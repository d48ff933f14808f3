"""`canthus evaluate`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import data as sources
from canthus.cli.terminal import progress, say
from canthus.errors import UsageError
from canthus.system.extras import require_extra

_PRESET = "quick (a smoke test), cpu, paper (for a GPU), or a .toml file of your own."
_CACHE = "For networks and predictions. By default, DIR/cache."


def evaluate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the tables, figures and page.")],
    preset: Annotated[str, typer.Option(metavar="NAME", help=_PRESET)] = "quick",
    heads: sources.HeadsOption = None,
    facescape: sources.FaceScapeOption = None,
    scans: sources.ScansOption = None,
    vertices: sources.VerticesOption = None,
    splits: sources.SplitsOption = None,
    table: Annotated[list[int] | None, typer.Option(metavar="N", help="Only this table, 1 to 11; may repeat.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="In place of the preset's.")] = None,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help=_CACHE)] = None,
    device: sources.TrainingDeviceOption = "cpu",
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="By default, one for each core.")] = None,
) -> None:
    """Reproduce the paper's study: train its networks, and write its tables and figures.

    Run it again to resume.
    """
    with require_extra("evaluate", "canthus evaluate"):
        from joblib import cpu_count
        from msgspec.structs import replace

        from canthus.datasets.corpus import Corpus
        from canthus.datasets.generated import GeneratedCorpus
        from canthus.study.run import chosen_experiments, open_results, run_experiments, train_networks
        from canthus.study.settings import read_preset
        from canthus.study.study import Study
        from canthus.study.workers import Workers
        from canthus.training.loop.team import join_team

    data, cache, jobs = (
        sources.Data(heads, facescape, scans, vertices, splits),
        cache or output / "cache",
        jobs or cpu_count(),
    )
    data.refuse_inside(output, cache)
    if heads and len(heads) > 1:
        raise UsageError("the study takes one head model")
    settings, experiments = read_preset(preset), chosen_experiments(table or ())
    settings = settings if seed is None else replace(settings, seed=seed)
    corpus: Corpus
    if heads:
        sizes = settings.generated
        corpus = GeneratedCorpus(data.head_models()[0], sizes.people, sizes.expressions, settings.seed)
    else:
        corpus = data.labelled_scans(settings.seed, needs_five=True, jobs=jobs, records=cache / "checked")
    with join_team(device) as team:
        study = Study(settings, corpus, cache, Workers(jobs, partial(progress, shown=team.leads)))
        results = open_results(study, output) if team.leads else None
        train_networks(study, experiments, team)
    if results:
        say(f"Wrote {run_experiments(study, experiments, results)}. {settings.label}".rstrip())
