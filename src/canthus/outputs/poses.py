"""The writers of alignments, registrations and co-registrations."""

from pathlib import Path

from canthus.api.align import Aligned
from canthus.io.documents import document_text
from canthus.io.frame_fields import frame_fields
from canthus.io.transforms import KIND, TRANSFORM_WRITERS
from canthus.outputs import faces
from canthus.outputs.output import Output
from canthus.registration.meg.result import Coregistration
from canthus.registration.result import Registration
from canthus.report import reports, results


def transform(result: Aligned | Registration, output: Output) -> str:
    return TRANSFORM_WRITERS[output.ending](result.transform)


def aligned_json(aligned: Aligned, _: Output) -> str:
    fields = {
        "weights_sha256": aligned.weights_sha256,
        "matrix": aligned.matrix.tolist(),
        "moving": frame_fields(aligned.face.frame),
        "fixed": frame_fields(aligned.frame),
        "notes": aligned.notes,
    }
    return document_text(KIND, fields)


def moved_scan(result: Registration, output: Output) -> dict[Path, bytes]:
    return faces.scan(result.transform.of_scan(result.moving.scan), output)


def registration_json(result: Registration, _: Output) -> str:
    return results.registration_json(result)


def registration_report(result: Registration, output: Output) -> bytes:
    return reports.registration_report(result).as_bytes(output.ending, output.provenance)


def trans_fif(result: Coregistration, _: Output) -> bytes:
    from canthus.io.fif import trans_bytes  # which needs MNE

    return trans_bytes(result.mri_from_head_mm)


def fiducials_fif(result: Coregistration, _: Output) -> bytes:
    from canthus.io.fif import fiducials_bytes  # which needs MNE

    return fiducials_bytes(result.fiducials_mm)


def coregistration_json(result: Coregistration, _: Output) -> str:
    return results.coregistration_json(result)


def coregistration_report(result: Coregistration, output: Output) -> bytes:
    return reports.coregistration_report(result).as_bytes(output.ending, output.provenance)
