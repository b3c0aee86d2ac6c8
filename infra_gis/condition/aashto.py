"""AASHTO's bridge elements, and the condition states that a measured distress may be in.

The limits are those of the Manual for Bridge Element Inspection as public agency guides quote them. State 4
calls for a structural review, so no measurement gives it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from infra_gis.model.sealant import is_sealed
from infra_gis.model.survey import Distress

INCH_M, FOOT_M = 0.0254, 0.3048

AREA, LENGTH, EACH = "ft2", "ft", "each"
REINFORCED, PRESTRESSED, STEEL, WEARING, OTHER = "reinforced", "prestressed", "steel", "wearing", "other"


class Category(NamedTuple):
    """An AASHTO element. Where the user named none, it has no number."""

    number: int | None
    unit: str
    material: str


_NUMBERS = {
    (AREA, REINFORCED): (12, 16, 38, 321),
    (AREA, PRESTRESSED): (13, 15, 320),
    (AREA, STEEL): (28, 29, 30),
    (AREA, WEARING): (510,),
    (AREA, OTHER): (31, 54, 60, 65),
    (LENGTH, REINFORCED): (105, 110, 116, 144, 155, 210, 215, 220, 234, 241, 331),
    (LENGTH, PRESTRESSED): (104, 109, 115, 143, 154, 233, 245),
    (LENGTH, STEEL): (102, 107, 113, 120, 141, 152, 219, 231, 240, 330),
    (LENGTH, OTHER): (
        *(106, 111, 112, 117, 118, 135, 136, 142, 145, 146, 156, 157, 211, 212, 213, 216, 217, 218),
        *(235, 236, 242, 243, 244, *range(300, 307), 332, 333, 334),
    ),
    (EACH, REINFORCED): (205, 227),
    (EACH, PRESTRESSED): (204, 226),
    (EACH, STEEL): (202, 225),
    (EACH, OTHER): (203, 206, 228, 229, *range(310, 317)),
}
CATEGORIES = {number: Category(number, *key) for key, numbers in _NUMBERS.items() for number in numbers}

CrackLimits = Mapping[str, tuple[float, float]]

CRACK_LIMITS_M: CrackLimits = {
    REINFORCED: (0.012 * INCH_M, 0.05 * INCH_M),
    PRESTRESSED: (0.004 * INCH_M, 0.009 * INCH_M),
}
"""A crack is in state 2 from the first width up to the second."""

WEARING_LIMITS_M = (0.25 * INCH_M, 0.5 * INCH_M)
"""The sources give a wearing surface either these or reinforced concrete's. A state must hold under both."""

SPALL_ACROSS_M, SPALL_DEPTH_M = 6 * INCH_M, INCH_M
"""A spall that exceeds either is in state 3."""

ERRORS = 2.0
"""Stated errors to each side of a width. All measured widths lay within two."""

SIZE_DOUBT = 0.1
"""The share by which a spall's size and depth may be off, since the surveys state no error for them."""

HARMLESS = ("graffiti", "wet_spot", "formwork_residue")
"""Kinds that are no defect in the manual."""

MUST_LOOK_FOR = {
    REINFORCED: ("crack", "spalling", "exposed_rebar", "rust"),
    PRESTRESSED: ("crack", "spalling", "exposed_rebar", "rust"),
    WEARING: ("crack", "pothole"),
}
"""What a top face must have been searched for to be in state 1. Of other materials, none is."""

ALSO_RATED = ("hollow_area", "patch", "efflorescence", "weathering")
"""Defects that few surveys look for. A state 1 says which of them it does not vouch for."""


class Verdict(NamedTuple):
    """The least and the greatest state that a distress may be in, and its defect's code."""

    least: int = 1
    most: int = 3
    defect: int | None = None

    @property
    def state(self) -> int | None:
        return self.least if self.least == self.most else None

    def __str__(self) -> str:
        return str(self.state or "undetermined" + (", at least 2" if self.least == 2 else ""))


_CONCRETE = {
    "exposed_rebar": Verdict(2, 3, 1090),
    "hollow_area": Verdict(2, 2, 1080),
    "patch": Verdict(2, 3, 1080),
    "efflorescence": Verdict(2, 3, 1120),
    "rust": Verdict(2, 3, 1120),
    "weathering": Verdict(1, 3, 1190),
    "washout": Verdict(1, 3, 1190),
}
_BY_KIND = {
    REINFORCED: _CONCRETE | {"alligator_crack": Verdict(2, 3, 1130)},
    PRESTRESSED: _CONCRETE | {"alligator_crack": Verdict(2, 3, 1110)},
    STEEL: {"rust": Verdict(2, 3, 1000), "crack": Verdict(2, 3, 1010)},
    WEARING: {"alligator_crack": Verdict(1, 3, 3220)}
    | dict.fromkeys(("pothole", "spalling", "patch"), Verdict(2, 3, 3210)),
}
"""States that need no size. Section loss, soundness and build-up, which tell 2 from 3, are not measured."""


def crack_limits(material: str, given: CrackLimits) -> list[tuple[float, float]]:
    """Each pair of widths that may apply to a material."""
    limits = {**CRACK_LIMITS_M, **given}
    if material in limits:
        return [limits[material]]
    return [limits[REINFORCED], WEARING_LIMITS_M] if material == WEARING else []


def _sealed(distress: Distress, change_only: bool) -> bool:
    """The note decides, as ``pavement`` or a user wrote it. Otherwise a single crack's sizes do."""
    if said := re.search(r"\b(un|not )?sealed\b", distress.note or "", re.IGNORECASE):
        return not said[1]
    return distress.kind == "crack" and not change_only and is_sealed(distress)


def _crack(distress: Distress, limits: list[tuple[float, float]], change_only: bool) -> tuple[int, int]:
    if distress.width_m is None or _sealed(distress, change_only):
        return 1, 3
    doubt = ERRORS * (distress.width_error_m or 0.0)
    narrowest, widest = distress.width_m - doubt, distress.width_m + doubt
    if distress.width_is_bound:
        narrowest, widest = 0.0, distress.width_m
    widths = narrowest, math.inf if change_only else widest
    states = [1 + (width >= fair) + (width > poor) for width in widths for fair, poor in limits]
    return int(min(states)), int(max(states))


def _spall(distress: Distress, change_only: bool) -> tuple[int, int]:
    sizes = ((distress.length_m, SPALL_ACROSS_M), (distress.depth_m, SPALL_DEPTH_M))
    if any(size is not None and size * (1 - SIZE_DOUBT) > limit for size, limit in sizes):
        return 3, 3
    small = all(size is not None and size * (1 + SIZE_DOUBT) <= limit for size, limit in sizes)
    return 2, 2 if small and not change_only else 3


def judge(
    distress: Distress, material: str, limits: CrackLimits, change_only: bool = False
) -> Verdict | None:
    """None for what is no defect. A survey of change measures only growth, so its sizes are lower bounds.

    >>> crack = Distress("crack", None, width_m=0.00025, width_error_m=0.00001)
    >>> [str(judge(crack, material, {})) for material in (REINFORCED, PRESTRESSED, OTHER)]
    ['1', '3', 'undetermined']
    """
    if distress.kind in HARMLESS:
        return None
    if distress.kind == "crack" and (widths := crack_limits(material, limits)):
        code = {REINFORCED: 1130, PRESTRESSED: 1110, WEARING: 3220}[material]
        return Verdict(*_crack(distress, widths, change_only), code)
    if distress.kind in ("spalling", "pothole") and material in CRACK_LIMITS_M:
        return Verdict(*_spall(distress, change_only), 1080)
    verdict = _BY_KIND.get(material, {}).get(distress.kind, Verdict())
    sealed = distress.kind == "alligator_crack" and _sealed(distress, change_only)
    return verdict._replace(least=1) if sealed else verdict
