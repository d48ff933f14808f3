"""`canthus coreg`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.inputs import corrections_folder
from canthus.cli.register import say_verdict
from canthus.cli.terminal import ExitStatus, say_table, working
from canthus.system.extras import require_extra

_RECORDING = "A recording or montage with digitised points, a Polhemus file, or an optical scan of the head."
_HEAD = "The subject's *-head.fif, lh.seghead or T1.mgz; with --frame, any volume."
_FRAME = "The subject's T1.mgz, when HEAD is the volume that FreeSurfer was given."
_HEAD_FIDUCIALS = "Your nasion, LPA and RPA on HEAD, as *-fid.fif or a landmark file."
_SCAN_FIDUCIALS = "RECORDING is an optical scan, and this landmark file has its nasion, LPA and RPA."
_TARGET = "Bound the error at this point, in millimetres of surface RAS, or at each landmark of this file; may repeat."


def coreg(
    recording: Annotated[Path, typer.Argument(metavar="RECORDING", help=_RECORDING)],
    head: Annotated[Path, typer.Argument(metavar="HEAD", help=_HEAD)],
    output: Annotated[list[Path] | None, shared.outputs_option("*-trans.fif, *-fid.fif, .json .html .png.")] = None,
    frame: Annotated[Path | None, typer.Option(metavar="FILE", help=_FRAME)] = None,
    head_fiducials: Annotated[Path | None, typer.Option(metavar="FILE", help=_HEAD_FIDUCIALS)] = None,
    scan_fiducials: Annotated[Path | None, typer.Option(metavar="FILE", help=_SCAN_FIDUCIALS)] = None,
    target: Annotated[list[str] | None, typer.Option(metavar="X,Y,Z|FILE", help=_TARGET)] = None,
    tolerance: shared.ToleranceOption = None,
    same_person: shared.SamePersonOption = False,
    force: shared.ForceOption = False,
    skin_level: shared.SkinLevelOption = None,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
) -> None:
    """Co-register an EEG or MEG recording to the subject's MRI, for MNE."""
    from canthus.api.coregister import coregister
    from canthus.api.read import read
    from canthus.api.sources import files_among
    from canthus.cli.outputs import check_outputs, save
    from canthus.io.companions import files_of
    from canthus.registration.meg.result import Coregistration
    from canthus.report.results import coregistration_figures

    with require_extra("meg", "canthus coreg"):
        import mne  # noqa: F401

    targets = shared.parse_targets(target)
    inputs = [recording, head, *files_of(head), frame, head_fiducials, scan_fiducials, *files_among(targets)]
    check_outputs(output, Coregistration, inputs)
    with working("Co-registering"):
        result = coregister(
            recording,
            read(head, skin_level=skin_level),
            frame=frame,
            head_fiducials=head_fiducials,
            scan_fiducials=scan_fiducials,
            targets=targets,
            tolerance_mm=tolerance,
            same_person=same_person,
            corrections=corrections_folder(corrections, [head]),
            model=model,
        )
    say_table(coregistration_figures(result))
    say_verdict(result.reasons, result.notes)
    save(result, output, force=force)
    if not result.trusted:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)
