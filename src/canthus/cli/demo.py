"""`canthus demo`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from canthus.cli.provenance import provenance
from canthus.cli.register import say_registration
from canthus.cli.terminal import ExitStatus, say, working
from canthus.errors import OutputError, one_line

_MARK = b"comment canthus demo"


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to leave the files.")] = Path("canthus-demo"),
    seed: Annotated[int, typer.Option(min=0, help="Another person, view and pose.")] = 0,
) -> None:
    """Register a damaged, moved view of a generated head to the whole head, and show the true error."""
    from canthus.api.register import register
    from canthus.cli.outputs import write
    from canthus.io.write import ply_bytes
    from canthus.report.reports import registration_report
    from canthus.synthetic.demo import demo_scans

    view_file, head_file, report_file = (folder / name for name in ("view.ply", "head.ply", "demo-report.html"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if foreign := [
            path for path in (view_file, head_file) if path.exists() and _MARK not in path.read_bytes()[:200]
        ]:
            raise OutputError(f"{foreign[0]}: is not the demo's own file, and is not replaced; choose another folder")
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written: {one_line(error)}") from error
    with working("Registering"):
        view, head = demo_scans(seed)
        result = register(view.scan, head.scan)
        report = registration_report(result).as_bytes(".html", provenance(result.weights_sha256))
    say("A noisy camera view of a generated head, with 30 % of the face lost, against the whole head:")
    say_registration(result)
    say(f"True error at the middle of the head: {view.errors_mm(result.matrix, head)[0]:.2f} mm", "bold")
    scans = {
        path: ply_bytes(scan).replace(b"comment canthus", _MARK, 1)
        for path, scan in ((view_file, view.scan), (head_file, head.scan))
    }
    write(scans | {report_file: report})
    say("Now try:")
    for words in (
        ["locate", view_file, "-o", folder / "view.png"],
        ["register", view_file, head_file, "-o", folder / "moved.ply"],
    ):
        say(f"  canthus {shlex.join(map(str, words))}")
    if not result.trusted:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)
