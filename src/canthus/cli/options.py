"""Options that several commands share."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer
from typer.core import TyperCommand

from canthus.cli.provenance import running_context
from canthus.errors import UsageError
from canthus.units import Units, stated_mm_per_unit

IGTL_PORT = 18944

UNITS_HELP = "mm, cm, m, in, or millimetres per unit. 'auto' tells from the face's size; 'unknown' estimates a scale."
DISTANCE_HELP = "Fix an unscaled scan's scale by a measured distance."
_REGIONS = (
    "Leave a region out of the fit and the verdict; may repeat: left, right, upper, lower, a name such as forehead "
    "or left-cheek, LANDMARK:MM, or X,Y,Z:MM in FIXED's own coordinates and units."
)
_LANDMARKS = (
    "Which to write, in this order: names, Farkas's abbreviations, or the sets all, face (no ears), classic (the "
    "first 19) and five. By default all, but classic in a .tps and in a batch's .csv."
)
_RESULTS = "Where a batch keeps each scan's files. [default: OUTPUT-scans]"
_CORRECTIONS = "The study's hand corrections. [default: the nearest canthus-corrections]"
_SCHEME = "Your own landmarks: a scan, and the landmark file that you made on it. Repeat it to average several."
_RANGE = "The map's colours span this much each way. By default they fit the values."
_TARGET = "Bound the error at this point of FIXED, or at each landmark of this file; may repeat."
_TOLERANCE = (
    "Withhold trust if the 95 % bound is over this at any target; with none, at the middle of the head. It replaces "
    "the default there, which is 2.5, or 5 for coreg."
)
_SAME_PERSON = "Vouch that the scans are of one person. That waives the test of identity, and nothing else."

UnitsOption = Annotated[str, typer.Option("--units", metavar="UNIT", help=UNITS_HELP)]
DistanceOption = Annotated[str | None, typer.Option("--distance", metavar="LANDMARK,LANDMARK,MM", help=DISTANCE_HELP)]
MethodOption = Annotated[Literal["fit", "paper"], typer.Option(help="'paper' gives the fused experts' five alone.")]
FaceOption = Annotated[int | None, typer.Option("--face", min=1, help="Which of several faces, the clearest being 1.")]
SeriesOption = Annotated[int | None, typer.Option("--series", min=1, help="Which series of a DICOM folder.")]
IntrinsicsOption = Annotated[
    str | None, typer.Option("--intrinsics", metavar="FILE|FX,FY,CX,CY", help="A depth image's camera.")
]
DepthScaleOption = Annotated[
    float | None, typer.Option("--depth-scale", metavar="MM", help="Millimetres in one step of a depth image.")
]
SkinLevelOption = Annotated[
    float | None,
    typer.Option("--skin-level", metavar="VALUE", help="The grey value of the skin's surface in a CT or MRI."),
]
SideUnitsOption = Annotated[str | None, typer.Option(metavar="UNIT", help="As --units, for this side.")]
SideLandmarksOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Your own landmarks for this side.")]
ExcludeOption = Annotated[list[str] | None, typer.Option(metavar="REGION", help=_REGIONS)]
IncludeOption = Annotated[list[str] | None, typer.Option(metavar="REGION", help="Use only these; as --exclude.")]
TargetOption = Annotated[list[str] | None, typer.Option(metavar="X,Y,Z|FILE", help=_TARGET)]
ToleranceOption = Annotated[float | None, typer.Option(metavar="MM", help=_TOLERANCE)]
SamePersonOption = Annotated[bool, typer.Option("--same-person", help=_SAME_PERSON)]
ModelOption = Annotated[Path | None, typer.Option("--model", metavar="DIR", help="Your own model bundle.")]
DeviceOption = Annotated[Literal["cpu", "cuda"], typer.Option("--device", help="Where the networks run.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Use a registration even though it is not trusted.")]
LandmarksOption = Annotated[list[str] | None, typer.Option("--landmarks", metavar="NAME,...", help=_LANDMARKS)]
ScansArgument = Annotated[
    list[Path], typer.Argument(metavar="SCAN...", help="Files, DICOM folders, or folders of scans.")
]
JobsOption = Annotated[int, typer.Option(min=1, help="How many scans to work on at once.")]
ResultsOption = Annotated[Path | None, typer.Option(metavar="DIR", help=_RESULTS)]
CorrectionsOption = Annotated[Path | None, typer.Option(metavar="DIR", help=_CORRECTIONS)]
SchemeOption = Annotated[list[str] | None, typer.Option(metavar="TEMPLATE MARKS", help=_SCHEME)]
"""Templates and their landmark files, in turn: see `Command.parse_args`."""
DefinitionsOption = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Your own measurements, as TOML.")]
RangeOption = Annotated[float | None, typer.Option("--range", min=0.01, max=100, metavar="MM", help=_RANGE)]
InferredOption = Annotated[
    bool, typer.Option("--tps-inferred", help="Write inferred landmarks to .tps, which cannot mark them.")
]


class Command(TyperCommand):
    def invoke(self, context: Any) -> Any:
        running_context.set(context)
        return super().invoke(context)

    def get_params(self, context: Any) -> list[Any]:
        """Every command takes the program's own `-v` too."""
        inherited = [each for each in context.parent.command.params if each.name == "verbose"] if context.parent else []
        return [*inherited, *super().get_params(context)]

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        """Typer cannot declare an option that takes two values and repeats, so `--scheme A B` becomes two options."""
        spelt_out, remaining = [], iter(arguments)
        for argument in remaining:
            spelt_out.append(argument)
            if argument.partition("=")[0] == "--scheme":
                spelt_out += [*islice(remaining, 0 if "=" in argument else 1), "--scheme"]
        return super().parse_args(context, spelt_out)


def outputs_option(formats: str) -> typer.models.OptionInfo:
    option = typer.Option(
        "--output", "-o", metavar="FILE", help=f"May repeat. The extension picks the format: {formats}"
    )
    return cast(typer.models.OptionInfo, option)


def parse_units(text: str) -> Units:
    units: Units
    try:
        units = float(text)
    except ValueError:
        units = cast(Units, text.lower())
    stated_mm_per_unit(units)
    return units


def parse_numbers(text: str, form: str) -> tuple[float, ...]:
    """Comma-separated numbers, as many as `form` names."""
    try:
        numbers = tuple(map(float, text.split(",")))
    except ValueError:
        numbers = ()
    if len(numbers) != len(form.split(",")) or not all(abs(number) < float("inf") for number in numbers):
        raise UsageError(f"expected {form}, not {text!r}")
    return numbers


def parse_targets(texts: list[str] | None) -> list[Path | tuple[float, ...]]:
    return [
        Path(text) if "," not in text or Path(text).is_file() else parse_numbers(text, "X,Y,Z") for text in texts or ()
    ]


def parse_distance(text: str | None) -> tuple[str, str, float] | None:
    if text is None:
        return None
    if len(parts := text.split(",")) != 3:
        raise UsageError(f"expected LANDMARK,LANDMARK,MM, not {text!r}")
    return parts[0].strip(), parts[1].strip(), parse_numbers(parts[2], "MM")[0]


def parse_intrinsics(text: str | None) -> Path | tuple[float, float, float, float] | None:
    if text is None:
        return None
    if "," not in text or text.lower().endswith(".json"):
        return Path(text)
    fx, fy, cx, cy = parse_numbers(text, "FX,FY,CX,CY")
    return fx, fy, cx, cy


def parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16):
        raise UsageError(f"expected HOST:PORT, not {text!r}")
    return host.strip("[]"), int(port)
