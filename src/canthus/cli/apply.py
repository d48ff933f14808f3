"""`canthus apply`"""

from pathlib import Path
from typing import Annotated

import typer

from canthus.cli import options as shared
from canthus.cli.terminal import Status, complain
from canthus.errors import InputError

_FORMATS = ".ply .obj .stl .vtk .glb .npy .xyz .csv for a scan; .json .csv .mrk.json .fcsv .pp .tps for landmarks."


def apply(
    transform: Annotated[Path, typer.Argument(metavar="TRANSFORM", help="A saved .json, .txt or .tfm.")],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A mesh, cloud or landmark file.")],
    output: Annotated[list[Path], shared.outputs_option(_FORMATS)],
    inverse: Annotated[bool, typer.Option("--inverse", help="Go from the fixed scan to the moving one.")] = False,
    force: shared.ForceOption = False,
    tps_inferred: shared.InferredOption = False,
) -> None:
    """Put a saved transform on another scan or on landmarks, given in the moving scan's coordinates."""
    from canthus.api.options import LocateOptions
    from canthus.cli.outputs import checked, write
    from canthus.io import landmarks as marks
    from canthus.io.read import read, suffix_of
    from canthus.io.textures import with_texture_baked
    from canthus.io.transforms import read_transform
    from canthus.io.write import SCAN_WRITERS

    landmarks = None
    if suffix_of(source) in marks.SUFFIXES:
        try:
            landmarks = marks.read_landmarks(source)
        except InputError:
            if suffix_of(source) != ".csv":  # one without names is a cloud
                raise
    formats = checked(
        output, marks.SUFFIXES if landmarks else SCAN_WRITERS, [transform, *LocateOptions().files_of(source)]
    )
    saved = read_transform(transform)
    if not (saved.trusted or force):
        complain(f"{transform}: this registration is not trusted, so it was not applied (--force overrides)")
        raise typer.Exit(Status.NOT_TRUSTED)
    saved = saved.inverse() if inverse else saved
    if landmarks:
        moved = saved.of_landmarks(landmarks)
        texts = (
            marks.landmark_text(moved, suffix, source.name, include_inferred=tps_inferred)
            for suffix in formats.values()
        )
        write({file: text.encode() for file, text in zip(formats, texts, strict=True)})
    else:
        scan = saved.of_scan(with_texture_baked(read(source), source))
        write({file: SCAN_WRITERS[suffix](scan) for file, suffix in formats.items()})
