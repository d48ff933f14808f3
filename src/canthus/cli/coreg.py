"""`canthus coreg`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.batches import corrections_folder
from canthus.cli.provenance import provenance
from canthus.cli.register import say_verdict
from canthus.cli.terminal import ExitStatus, say_table, working
from canthus.errors import UsageError
from canthus.system.extras import require_extra

if TYPE_CHECKING:
    from canthus.model.loading import Bundle
    from canthus.registration.meg.result import Coregistration

_TRANS_ENDINGS = ("-trans.fif", "_trans.fif")
_FIDUCIAL_ENDINGS = ("-fid.fif", "_fid.fif", "-fiducials.fif")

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
    from canthus.cli.outputs import REPORTS, check_outputs, withhold, write
    from canthus.io.companions import files_of
    from canthus.io.read import read
    from canthus.model.loading import load_bundle
    from canthus.report.results import coregistration_figures

    with require_extra("meg", "canthus coreg"):
        import mne  # noqa: F401

    targets = shared.parse_targets(target)
    inputs = [recording, head, *files_of(head), frame, head_fiducials, scan_fiducials, *shared.files_among(targets)]
    formats = check_outputs(output, (".fif", ".json", *REPORTS), inputs)
    for file, suffix in formats.items():
        if suffix == ".fif" and not file.name.endswith((*_TRANS_ENDINGS, *_FIDUCIAL_ENDINGS)):
            raise UsageError(f"{file}: the name should end in -trans.fif or -fid.fif, as MNE expects")
    with working("Co-registering"):
        bundle = load_bundle(model)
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
            model=bundle,
        )
    say_table(coregistration_figures(result))
    say_verdict(result.reasons, result.notes)
    withheld = [] if result.trusted or force else [file for file in formats if _rests_on_the_fit(file, result)]
    write({file: _result_bytes(result, file, formats[file], bundle) for file in formats if file not in withheld})
    for file in withheld:
        withhold(file)
    if not result.trusted:
        raise typer.Exit(ExitStatus.NOT_TRUSTED)


def _rests_on_the_fit(file: Path, result: Coregistration) -> bool:
    is_fiducials = file.name.endswith(_FIDUCIAL_ENDINGS)
    return file.name.endswith(_TRANS_ENDINGS) or (is_fiducials and result.head.fiducials_mm is None)


def _result_bytes(result: Coregistration, file: Path, suffix: str, bundle: Bundle) -> bytes:
    from canthus.io.fif import fiducials_bytes, trans_bytes
    from canthus.report.reports import coregistration_report
    from canthus.report.results import coregistration_json

    if file.name.endswith(_TRANS_ENDINGS):
        return trans_bytes(result.mri_from_head_mm)
    if file.name.endswith(_FIDUCIAL_ENDINGS):
        return fiducials_bytes(result.fiducials_mm)
    if suffix == ".json":
        return coregistration_json(result, bundle.sha256).encode()
    return coregistration_report(result).as_bytes(suffix, provenance(bundle.sha256))
