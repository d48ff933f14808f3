"""`canthus serve`"""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

import typer

from canthus.cli import options as shared
from canthus.cli.inputs import corrections_folder
from canthus.cli.terminal import say, until_interrupted, working
from canthus.errors import UsageError
from canthus.system.extras import require_extra

_HOST = "The address to listen on. The protocol has no authentication, so any other lets in all who can reach it."
_SOURCE = "Take frames from this server, such as PLUS. Any client may send them too."
_ORIENTATION = "The source's PortUsImageOrientation in PLUS. MF is for frames that come as the camera gave them."
_PLUS_CONFIG = "PLUS's configuration, from which the orientation is read."


def serve(
    fixed: Annotated[Path, typer.Argument(metavar="FIXED", help="The scan to put the frames on.")],
    source: Annotated[str | None, typer.Option(metavar="HOST:PORT", help=_SOURCE)] = None,
    orientation: Annotated[Literal["MF", "MN", "UF", "UN"] | None, typer.Option(help=_ORIENTATION)] = None,
    plus_config: Annotated[Path | None, typer.Option(metavar="FILE", help=_PLUS_CONFIG)] = None,
    image: Annotated[str | None, typer.Option(metavar="NAME", help="Use only images of this device name.")] = None,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
    include: shared.IncludeOption = None,
    exclude: shared.ExcludeOption = None,
    target: shared.TargetOption = None,
    tolerance: shared.ToleranceOption = None,
    same_person: shared.SamePersonOption = False,
    fixed_units: shared.SideUnitsOption = None,
    fixed_landmarks: shared.SideLandmarksOption = None,
    series: shared.SeriesOption = None,
    skin_level: shared.SkinLevelOption = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help=_HOST)] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = shared.IGTL_PORT,
    corrections: shared.CorrectionsOption = None,
    model: shared.ModelOption = None,
    device: shared.DeviceOption = "cpu",
) -> None:
    """Follow a depth camera's frames over OpenIGTLink, and send each trusted pose to 3D Slicer."""
    import asyncio

    with require_extra("live", "serving"):
        from canthus.live.plus import read_orientation
        from canthus.live.server import Address, Server
        from canthus.live.tracker import Tracker
    from canthus.api.reference import Reference
    from canthus.io.read import read
    from canthus.io.scans.depth import camera_of, check_depth_scale
    from canthus.model.loading import load_bundle

    try:
        is_loopback = ip_address(host).is_loopback
    except ValueError:
        raise UsageError(f"--host takes a numeric address, such as 127.0.0.1, and not {host!r}") from None
    frames_from = Address(*shared.parse_address(source)) if source else None
    if orientation and plus_config:
        raise UsageError("give either --orientation or --plus-config, not both")
    orientation = read_orientation(plus_config) if plus_config else orientation
    if source and not orientation:
        raise UsageError(
            "--source needs the frames' orientation, since PLUS's own settings turn them half round and no face shows "
            "that; give --plus-config FILE, or --orientation MF if they come as the camera gave them"
        )
    camera = camera_of(Path("--intrinsics"), shared.parse_intrinsics(intrinsics)) if intrinsics else None
    check_depth_scale(depth_scale, "--depth-scale")
    with working("Preparing"):
        reference = Reference(
            read(fixed, series=series, skin_level=skin_level),
            shared.parse_units(fixed_units or "auto"),
            landmarks=fixed_landmarks,
            include=include or (),
            exclude=exclude or (),
            targets=shared.parse_targets(target),
            tolerance_mm=tolerance,
            same_person=same_person,
            corrections=corrections_folder(corrections, [fixed]),
            model=load_bundle(model, device),
        )
    for note in reference.notes:
        say(note, "yellow")
    if not is_loopback:
        say("Anyone who can reach this address can send frames and read poses.", "yellow")
    server = Server(Tracker(reference, camera, depth_scale, orientation or "MF").update, say, image)
    with until_interrupted():
        asyncio.run(server.run(Address(host, port), frames_from))
