"""The `canthus` command. Only this package prints or exits, and it imports nothing heavy until a command runs."""

import sys
from typing import Any

import typer
from typer.core import TyperGroup

from canthus.cli import (
    align,
    apply,
    cohort,
    compare,
    coreg,
    corrupt,
    demo,
    evaluate,
    locate,
    measure,
    register,
    replay,
    review,
    serve,
    skin,
    track,
    train,
)
from canthus.cli.options import Command
from canthus.cli.terminal import ExitStatus, complain, hiding_native_messages, showing_decisions
from canthus.errors import CanthusError, NoFaceError, NotTrustedError, UsageError
from canthus.system.version import __version__

_BY_JOB: dict[str, list[Any]] = {
    "To begin": [demo.demo],
    "Landmarks": [locate.locate, review.review, align.align],
    "Measuring": [measure.measure, compare.compare, cohort.cohort],
    "Registration": [register.register, apply.apply, skin.skin, coreg.coreg],
    "Following a camera": [track.track, serve.serve, replay.replay],
    "Training, and the paper": [train.train, corrupt.corrupt, evaluate.evaluate],
}
_EXIT_STATUSES = {
    UsageError: ExitStatus.USAGE,
    NoFaceError: ExitStatus.NO_FACE,
    NotTrustedError: ExitStatus.NOT_TRUSTED,
    CanthusError: ExitStatus.UNREADABLE,
}


class _Program(TyperGroup):
    def format_commands(self, context: Any, formatter: Any) -> None:
        """List the commands by job, each with its whole first sentence."""
        width = max(map(len, self.commands))
        for job, commands in _BY_JOB.items():
            with formatter.section(job):
                rows = [(each.__name__.ljust(width), (each.__doc__ or "").splitlines()[0]) for each in commands]
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_Program, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _commands in _BY_JOB.values():
    for _command in _commands:
        app.command(cls=Command)(_command)


def _show_decisions(context: typer.Context, asked: bool) -> None:
    if asked and not context.meta.get("canthus.is_verbose"):
        context.meta["canthus.is_verbose"] = True
        context.find_root().with_resource(showing_decisions())


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"canthus {__version__}")
        raise typer.Exit


@app.callback()
def _canthus(
    context: typer.Context,
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
    verbose: bool = typer.Option(
        False, "--verbose", "-v", callback=_show_decisions, expose_value=False, help="Say what is decided, and why."
    ),
) -> None:
    """Find landmarks on a 3D face in any pose, and register scans with a verdict.

    Exit status: 0 done, 1 unreadable input, 2 usage, 3 no face, 4 registration not trusted.
    """
    if context.invoked_subcommand not in ("train", "evaluate"):  # PyTorch's messages are worth seeing
        context.with_resource(hiding_native_messages())


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="canthus")
    except CanthusError as error:
        complain(str(error))
        sys.exit(int(next(status for kind, status in _EXIT_STATUSES.items() if isinstance(error, kind))))
