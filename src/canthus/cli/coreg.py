"""`canthus coreg`"""

from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.register import say_verdict
from canthus.cli.terminal import ExitStatus, say_table, working
from canthus.errors import UsageError
from canthus.system.extras import require_extra

_FIDUCIAL_ENDINGS = ("-fid.fif", "_fid.fif", "-fiducials.fif")


def coreg(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help="A FIF file with digitised points.")],
    head: Annotated[Path, typer.Argument(metavar="HEAD", help="The subject's *-head.fif, lh.seghead or T1.mgz.")],
    output: Annotated[list[Path] | None, shared.outputs_option("*-trans.fif, *-fid.fif.")] = None,
    force: shared.ForceOption = False,
    model: shared.ModelOption = None,
) -> None:
    """Co-register an EEG or MEG recording to the subject's MRI, for MNE."""
    import numpy as np

    from canthus.api import meg
    from canthus.api.locate import locate
    from canthus.cli.outputs import check_outputs, withhold, write

    with require_extra("meg", "canthus coreg"):
        from canthus.io.fif import trans_bytes

    files = check_outputs(output, (".fif",), [recording, head])
    if odd := [file for file in files if not file.name.endswith(("-trans.fif", "_trans.fif", *_FIDUCIAL_ENDINGS))]:
        raise UsageError(f"{odd[0]}: the name should end in -trans.fif or -fid.fif, as MNE expects")
    with working("Co-registering"):
        face = locate(head, model=model)
        fit = meg.coregister(face, recording)
    say_table(
        [
            ("Points", str(len(fit.distances_mm))),
            ("Median distance to the scalp", f"{np.median(fit.distances_mm):.1f} mm"),
            ("Left ear, nasion, right ear from ours", ", ".join(f"{d:.1f}" for d in fit.fiducial_distances_mm) + " mm"),
        ]
    )
    say_verdict(fit.reasons)
    contents = {}
    for file in files:
        if file.name.endswith(_FIDUCIAL_ENDINGS):
            contents[file] = meg.fiducials_file(face)
        elif force or not fit.reasons:
            contents[file] = trans_bytes(fit.surface_from_head)
        else:
            withhold(file)
    write(contents)
    if fit.reasons:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)
