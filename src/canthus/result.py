"""What every result can do: save itself, and show its picture in a notebook.

The writers need pictures and pages, and so lie above every result. This module alone reaches up to them.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from canthus.errors import NotTrustedError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """The base of all that canthus returns and that can be saved."""

    input_files: tuple[Path, ...] = field(default=(), repr=False)
    """The files that it was made from, which `save` never replaces."""
    weights_sha256: str = field(default="", repr=False)
    """The hash of the model bundle that made it, or an empty string if none did."""

    def save(
        self,
        *paths: str | os.PathLike[str],
        force: bool = False,
        landmarks: str | Sequence[str] = (),
        tps_inferred: bool = False,
        regions: Sequence[str] = (),
        range_mm: float | None = None,
    ) -> list[Path]:
        """Write it to each file, in the format that the extension names, as the command's `-o` does.

        Args:
            paths: The files. They are written together or not at all.
            force: Write a transform, a moved scan or a map even though the result is not trusted.
            landmarks: Which to write, in order: names, Farkas's abbreviations, or the sets "all", "face", "classic"
                and "five". By default a scheme's if there is one, and else all, but classic in a `.tps` and in a
                batch's `.csv`.
            tps_inferred: Write inferred landmarks to a `.tps`, which cannot mark them.
            regions: For a change, the regions whose volumes are given.
            range_mm: How far a map's colours span each way. By default they fit the values. `compare_many` takes
                this, `regions` and `force` itself, since its batch keeps no scans.

        Returns:
            The files that were written, with any that they refer to, such as an OBJ's images.

        Raises:
            NotTrustedError: A file was withheld. The JSON and the reports have been written, and say why.
            UsageError: A format does not suit this result, or a file is one of its inputs.
            OutputError: A file cannot be written.

        Examples:
            >>> [path.name for path in canthus.locate("face.ply").save("face.mrk.json", "face.csv")]
            ['face.mrk.json', 'face.csv']
        """
        from canthus.outputs.saving import Choices, save

        choices = Choices(
            force=force,
            landmarks=[landmarks] if isinstance(landmarks, str) else landmarks,
            tps_inferred=tps_inferred,
            regions=regions,
            range_mm=range_mm,
        )
        saved = save(self, list(map(Path, paths)), choices)
        if saved.withheld:
            raise NotTrustedError(" ".join(saved.withheld.values()))
        return saved.written

    def as_bytes(self, ending: str) -> bytes:
        """Return the contents that `save` would give a file with this ending, such as ".csv".

        Raises:
            NotTrustedError: `save` would withhold it.
        """
        from canthus.outputs.saving import contents_of

        return contents_of(self, ending)

    def _repr_png_(self) -> bytes | None:
        from canthus.outputs.table import endings_of

        return self.as_bytes(".png") if ".png" in endings_of(type(self)) else None
