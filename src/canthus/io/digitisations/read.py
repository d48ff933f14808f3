"""Read a digitisation from whatever MNE reads one from. It needs the `meg` extra."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF

from canthus.geometry.arrays import Floats
from canthus.io.digitisations.digitisation import (
    FIDUCIALS,
    Digitisation,
    fiducials_among,
    in_head_frame,
    of_named_points,
)
from canthus.io.digitisations.named import read_elc, read_table
from canthus.io.digitisations.polhemus import read_pos
from canthus.io.failures import reading
from canthus.io.fif import CARDINALS, MM_PER_M, check_is_fif
from canthus.io.formats import FORMATS


def _read_fif(path: Path) -> Any:
    check_is_fif(path)
    try:
        return mne.io.read_info(path)
    except ValueError:  # a `-dig.fif` has the points, and no measurement
        return mne.channels.read_dig_fif(path)


_READERS: dict[str, Callable[[Path], Any]] = {
    ".fif": _read_fif,
    ".gz": _read_fif,
    ".hsp": mne.channels.read_dig_polhemus_isotrak,
    ".elp": mne.channels.read_dig_polhemus_isotrak,
    ".hpts": mne.channels.read_dig_hpts,
    ".bvct": mne.channels.read_dig_captrak,
    ".xml": mne.channels.read_dig_egi,
    ".dat": mne.channels.read_dig_dat,
    **dict.fromkeys((".sfp", ".bvef"), partial(mne.channels.read_custom_montage, head_size=None)),
}
_OWN_READERS = {".pos": read_pos, ".elc": read_elc} | dict.fromkeys((".csv", ".tsv", ".txt", ".xyz"), read_table)


def read_digitisation(path: Path) -> Digitisation:
    with reading(path, "a digitisation"), mne.use_log_level("error"):
        if (suffix := path.suffix.lower()) in _OWN_READERS:
            return _OWN_READERS[suffix](path)
        if suffix in FORMATS and suffix not in _READERS:
            raise ValueError("it is a scan; for an optical scan of the head, give the scan's fiducials too")
        return digitisation_of(_READERS.get(suffix, mne.io.read_raw)(path), str(path))


def digitisation_of(holder: Any, name: str) -> Digitisation:
    """Return the points of MNE's `Info`, `DigMontage`, or anything with an `info`, such as `Raw`."""
    holder = getattr(holder, "info", holder)
    if not isinstance(holder, mne.Info | mne.channels.DigMontage):
        raise ValueError("it is not a recording, an Info or a DigMontage; an optical scan needs its fiducials")
    is_info = isinstance(holder, mne.Info)
    points = (holder["dig"] if is_info else holder.dig) or []
    # Some systems list their coils a second time, in the device's frame.
    frames = {point["coord_frame"] for point in points if point["kind"] == FIFF.FIFFV_POINT_CARDINAL}
    if not frames and not is_info:  # MNE takes fiducials whose spelling it does not know for electrodes
        named = holder.get_positions()
        unnamed = [] if named["hsp"] is None else list(named["hsp"])
        labels = [*named["ch_pos"], *[""] * len(unnamed)]
        return of_named_points(name, labels, np.array([*named["ch_pos"].values(), *unnamed]))
    frame = FIFF.FIFFV_COORD_HEAD if FIFF.FIFFV_COORD_HEAD in frames else min(frames, default=None)
    points = [point for point in points if point["coord_frame"] == frame]

    def of_kind(*kinds: int) -> Floats:
        found = np.array([point["r"] for point in points if point["kind"] in kinds], float).reshape(-1, 3)
        # An electrode that was never digitised is stored as zeros or NaN.
        placed: Floats = found[np.abs(found).sum(axis=1) > 0]
        return placed

    names = dict(zip(CARDINALS, FIDUCIALS, strict=True))
    cardinals = [point for point in points if point["kind"] == FIFF.FIFFV_POINT_CARDINAL]
    fiducials = fiducials_among({names.get(point["ident"], ""): point["r"] for point in cardinals})
    head_shape, sensors = of_kind(FIFF.FIFFV_POINT_EXTRA), of_kind(FIFF.FIFFV_POINT_EEG, FIFF.FIFFV_POINT_HPI)
    if frame == FIFF.FIFFV_COORD_HEAD:  # the recording's sensors are in this very frame, so it must not be redefined
        digitisation = Digitisation(name, MM_PER_M * fiducials, MM_PER_M * head_shape, MM_PER_M * sensors)
    else:
        digitisation = in_head_frame(name, fiducials, head_shape, sensors)
    return replace(digitisation, fiducials_are_coils=is_info and holder["ctf_head_t"] is not None)
