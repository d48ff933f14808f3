"""What the user sees. File names are printed as plain text, never as markup or control codes."""

import logging
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from enum import IntEnum
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn


class ExitStatus(IntEnum):
    UNREADABLE = 1
    USAGE = 2
    NO_FACE = 3
    NOT_TRUSTED = 4


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _printable(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def say(line: str = "", style: str | None = None) -> None:
    _console().print(_printable(line), style=style)


def complain(line: str) -> None:
    _console(stderr=True).print(f"canthus: {_printable(line)}", style="red")


class _LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _console(stderr=True).print(_printable(record.getMessage()), style="dim")


@contextmanager
def showing_decisions() -> Iterator[None]:
    """Print what the library logs, on the error stream."""
    logger, handler = logging.getLogger("canthus"), _LogLines()
    earlier_level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(earlier_level)


def say_table(rows: Sequence[Sequence[str]], right: Sequence[int] = (), has_header: bool = False) -> None:
    """Aligned columns that are never cut or wrapped, so a narrow terminal or a pipe loses no digit."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = ((cell.rjust if i in right else cell.ljust)(widths[i]) for i, cell in enumerate(row))
        say("  ".join(cells).rstrip(), "bold" if has_header and not number else None)


@contextmanager
def working(description: str) -> Iterator[None]:
    console = _console(stderr=True)
    with console.status(description):
        yield


@contextmanager
def progress(description: str, total: int, *, shown: bool = True) -> Iterator[Callable[..., None]]:
    """Yield a function that counts one step, or is told the count and a remark. A log gets a line at each tenth."""
    console = _console(stderr=True)
    columns = (
        TextColumn(description),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(*columns, console=console, disable=not (shown and console.is_terminal)) as bar:
        task = bar.add_task("", total=total)

        def advance(done: int | None = None, remark: str = "") -> None:
            before = int(bar.tasks[0].completed)
            done = before + 1 if done is None else done
            bar.update(task, completed=done, description=remark)
            if shown and not console.is_terminal and 10 * done // total > 10 * before // total:
                console.print(f"{description} {done}/{total} {remark}".rstrip())

        yield advance


@contextmanager
def hiding_native_messages() -> Iterator[None]:
    """ITK and its codecs print their own complaints before we name the cause. Python's error stream is kept.

    This changes the whole process, so only the command may do it.
    """
    if (stream := sys.__stderr__) is None or sys.stderr is not stream:  # someone else has taken the stream
        yield
        return
    stream.flush()
    with (
        os.fdopen(os.dup(2), "w", 1, stream.encoding, "backslashreplace") as kept,
        Path(os.devnull).open("wb") as nowhere,
        redirect_stderr(kept),
    ):
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


@contextmanager
def until_interrupted() -> Iterator[None]:
    """For a command that runs until it is stopped: Ctrl+C, or a request to terminate, is its normal end."""
    # asyncio ends its tasks in order only for Ctrl+C, so the request is passed on as one.
    handlers = {
        signal.SIGINT: signal.signal(signal.SIGINT, signal.default_int_handler),
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT)),
    }
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        for number, earlier_handler in handlers.items():
            signal.signal(number, earlier_handler)
