"""Children and infants: how large a head is at each age, and how its proportions differ from an adult's.

At one year the head has 87 % of its adult length and girth, and the eyes' corners are 84 and 86 % as far apart (Farkas
and others, Cleft Palate-Craniofacial Journal 29(4), 1992, pages 303 and 315). At birth the girth is 34.5 cm (World
Health Organization). The other shares are our estimates.
"""

from functools import lru_cache

import numpy as np
from numpy.random import Generator
from scipy.interpolate import RBFInterpolator

from canthus.geometry.arrays import Floats
from canthus.landmarks import ACROSS_MIDLINE
from canthus.synthetic.people.head_model import HeadModel

ADULT_YEARS = 18.0
_INFANT_SHARE, _CHILD_SHARE, _INFANT_YEARS = 0.1, 0.1, 2.0

_AGES_YEARS = (0, 0.25, 0.5, 1, 3, 6, 12, ADULT_YEARS)
_SIZES = (0.58, 0.66, 0.70, 0.74, 0.80, 0.85, 0.93, 1.0)
_INFANCIES = (1.15, 1.1, 1.05, 1.0, 0.75, 0.5, 0.2, 0.0)

_ORIGIN_MM = np.array([0, 35, -79])  # level with the eyes, between the ears
# A place on the adult's left side or midline, and the share of its x, y and z from the origin that a one-year-old has.
_AT_ONE_YEAR = {
    "vertex": ((0, 160, -75), (1, 0.82, 1)),
    "occiput": ((0, 70, -185), (1, 0.85, 0.98)),
    "side of the skull": ((78, 85, -90), (0.86, 0.85, 1)),
    "forehead": ((0, 100, 8), (1, 0.85, 0.85)),
    "glabella": ((0, 54, 18), (1, 0.85, 0.74)),
    "brow": ((34, 56, 10), (0.85, 0.85, 0.77)),
    "nasion": ((0, 39, 14), (1, 0.8, 0.72)),
    "outer canthus": ((46, 35, -8), (0.86, 1, 0.82)),
    "inner canthus": ((18, 33, -2), (0.84, 0.8, 0.8)),
    "lower lid": ((31, 28, 1), (0.85, 0.85, 0.8)),
    "tragion": ((74, 22, -80), (0.76, 0.8, 1)),
    "nasal tip": ((0, -4, 30), (1, 0.55, 0.72)),
    "subnasale": ((0, -15, 13), (1, 0.59, 0.77)),
    "alare": ((18, -5, 10), (0.8, 0.58, 0.78)),
    "cheek": ((48, -15, -12), (0.88, 0.62, 0.84)),
    "mouth corner": ((25, -36, -5), (0.72, 0.65, 0.79)),
    "stomion": ((0, -37, 8), (1, 0.65, 0.78)),
    "pogonion": ((0, -62, -1), (1, 0.65, 0.73)),
    "angle of the jaw": ((58, -35, -70), (0.8, 0.62, 0.8)),
    "neck": ((55, -90, -110), (0.65, 0.6, 0.7)),
    "shoulder": ((120, -170, -130), (0.55, 0.55, 0.6)),
}


def draw_age_years(rng: Generator) -> float:
    """Mostly adults. Infants are drawn most often from their first months, when they are least like anyone else."""
    group = rng.random()
    if group < _INFANT_SHARE:
        return _INFANT_YEARS * rng.random() ** 2
    return rng.uniform(_INFANT_YEARS, ADULT_YEARS) if group < _INFANT_SHARE + _CHILD_SHARE else ADULT_YEARS


def size_at(age_years: float) -> float:
    """Return the face's size at this age, relative to an adult's."""
    return float(np.interp(age_years, _AGES_YEARS, _SIZES))


def infancy_at(age_years: float) -> float:
    """The weight of `infant_offsets`: 1 at one year, and 0 in an adult."""
    return float(np.interp(age_years, _AGES_YEARS, _INFANCIES))


@lru_cache(maxsize=4)
def infant_offsets(model: HeadModel) -> Floats:
    """(V, 3): what gives the neutral head a one-year-old's proportions, at an adult's size."""
    places_mm, shares = np.array(list(_AT_ONE_YEAR.values())).swapaxes(0, 1)
    has_twin = places_mm[:, 0] > 0
    places_mm = np.vstack([places_mm, places_mm[has_twin] * ACROSS_MIDLINE])
    shares = np.vstack([shares, shares[has_twin]])
    offsets_mm = (places_mm - _ORIGIN_MM) * (shares / size_at(1) - 1)
    field = RBFInterpolator(places_mm, offsets_mm, kernel="linear", degree=1)
    # The five landmarks' centre stays at the origin, as the upright frame has it.
    offsets: Floats = (field(model.neutral) - field(model.five).mean(axis=0)).astype(np.float32)
    return offsets
