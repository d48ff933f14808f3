"""`canthus replay`"""

from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from canthus.cli import options as shared
from canthus.cli.inputs import listed_frames
from canthus.cli.terminal import say, until_interrupted
from canthus.system.extras import require_extra

_FRAMES = "A folder of depth images. By default, the head that `canthus demo` writes, moving."


def replay(
    frames: Annotated[Path | None, typer.Argument(metavar="[FRAMES]", help=_FRAMES)] = None,
    to: Annotated[str, typer.Option(metavar="HOST:PORT", help="The server.")] = f"127.0.0.1:{shared.IGTL_PORT}",
    rate: Annotated[float, typer.Option(min=0.1, max=1000, help="Frames a second.")] = 15,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after so many frames.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The one that `canthus demo` was given.")] = 0,
    intrinsics: shared.IntrinsicsOption = None,
    depth_scale: shared.DepthScaleOption = None,
) -> None:
    """Send frames to `canthus serve`, as a camera would."""
    import asyncio

    with require_extra("live", "replaying"):
        from canthus.live.replay import generated_frames, recorded_frames
        from canthus.live.replay import replay as send_frames
        from canthus.live.server import Address

    if frames:
        paths = listed_frames(frames, intrinsics is not None)
        sent = recorded_frames(paths, shared.parse_intrinsics(intrinsics), depth_scale)
    else:
        sent = generated_frames(seed, rate)
    states: Counter[str] = Counter()

    def hear(fields: dict[str, Any]) -> None:
        if not states[fields["state"]] and fields["state"] not in ("no frames", "searching"):
            say(" ".join([f"First {fields['state']}.", *fields["reasons"]]))
        states[fields["state"]] += 1

    with until_interrupted():
        asyncio.run(send_frames(islice(sent, count), Address(*shared.parse_address(to)), rate, hear))
    say(f"Answers: {', '.join(f'{number} {state}' for state, number in states.most_common()) or 'none'}.")
