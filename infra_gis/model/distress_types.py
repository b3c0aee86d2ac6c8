"""The distress types of ASTM D6433, what they are measured in, and the severities that follow from a size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

ASPHALT, CONCRETE, GRAVEL = ("asphalt", "concrete", "gravel")
"""Gravel stands for every surface that the standard does not rate, setts and earth too."""

AREA, LENGTH, COUNT, SLABS = ("area", "length", "count", "slabs")
LOW, MEDIUM, HIGH = SEVERITIES = ("L", "M", "H")


class DistressType(NamedTuple):
    name: str
    measure: str = AREA
    has_severity: bool = True


TYPES = {
    1: DistressType("alligator cracking"),
    2: DistressType("bleeding"),
    3: DistressType("block cracking"),
    4: DistressType("bumps and sags", LENGTH),
    5: DistressType("corrugation"),
    6: DistressType("depression"),
    7: DistressType("edge cracking", LENGTH),
    8: DistressType("joint reflection cracking", LENGTH),
    9: DistressType("lane/shoulder drop-off", LENGTH),
    10: DistressType("longitudinal and transverse cracking", LENGTH),
    11: DistressType("patching"),
    12: DistressType("polished aggregate", AREA, False),
    13: DistressType("potholes", COUNT),
    14: DistressType("railroad crossing"),
    15: DistressType("rutting"),
    16: DistressType("shoving"),
    17: DistressType("slippage cracking"),
    18: DistressType("swell"),
    19: DistressType("raveling"),
    20: DistressType("weathering"),
    21: DistressType("blowup", SLABS),
    22: DistressType("corner break", SLABS),
    23: DistressType("divided slab", SLABS),
    24: DistressType("durability cracking", SLABS),
    25: DistressType("faulting", SLABS),
    26: DistressType("joint seal damage", SLABS),
    27: DistressType("lane/shoulder drop-off", SLABS),
    28: DistressType("linear cracking", SLABS),
    29: DistressType("large patching", SLABS),
    30: DistressType("small patching", SLABS),
    31: DistressType("polished aggregate", SLABS, False),
    32: DistressType("popouts", SLABS, False),
    33: DistressType("pumping", SLABS, False),
    34: DistressType("punchout", SLABS),
    35: DistressType("railroad crossing", SLABS),
    36: DistressType("scaling", SLABS),
    37: DistressType("shrinkage cracks", SLABS, False),
    38: DistressType("corner spalling", SLABS),
    39: DistressType("joint spalling", SLABS),
}
ALLIGATOR, BLOCK, DEPRESSION, EDGE, CRACK, PATCH, POTHOLE, RUTTING = 1, 3, 6, 7, 10, 11, 13, 15
JOINT_SEAL = 26

CODES = {ASPHALT: range(1, 21), CONCRETE: range(21, 40), GRAVEL: range(0)}

KIND_CODES = {
    "crack": (CRACK, EDGE),
    "alligator_crack": (ALLIGATOR,),
    "block_crack": (BLOCK,),
    "pothole": (POTHOLE,),
    "rutting": (RUTTING,),
    "depression": (DEPRESSION,),
    "patch": (PATCH,),
    "weathering": (20,),
}
"""The types that a survey assesses by looking for a kind. The first is the kind's usual one."""

CRACK_WIDTHS_M = (0.010, 0.075)
"""An open crack is of medium severity from the first width up to the second."""

DEPTHS_M = {RUTTING: (0.006, 0.013, 0.025), DEPRESSION: (0.013, 0.025, 0.050), POTHOLE: (0.013, 0.025, 0.050)}
"""Where each class of depth starts: the mean depth of a rut, the greatest of the others."""

POTHOLE_DIAMETERS_M = (0.100, 0.200, 0.450, 0.750)
"""Where each class of mean diameter starts. Beyond the last, a pothole counts as several."""

POTHOLE_AREA_M2 = 0.5
"""What one hole stands for in a pothole beyond the last diameter."""

_POTHOLE_SEVERITIES = ("LLMM", "LMHH", "MMHH")
"""By class of depth, then of diameter."""


def crack_severity(width_m: float) -> str:
    """The severity of an open crack by its width alone.

    >>> [crack_severity(width) for width in (0.009, 0.010, 0.075, 0.076)]
    ['L', 'M', 'M', 'H']
    """
    return SEVERITIES[int(width_m >= CRACK_WIDTHS_M[0]) + int(width_m > CRACK_WIDTHS_M[1])]


def alligator_severity(width_m: float, *, network: bool) -> str:
    """Parallel cracks are low, closed pieces are medium, and closed pieces with spalled edges are high.

    The standard gives no width from which they are spalled, so its first limit for other cracks serves.

    >>> [alligator_severity(width, network=True) for width in (0.006, 0.012)]
    ['M', 'H']
    """
    if not network:
        return LOW
    return HIGH if width_m >= CRACK_WIDTHS_M[0] else MEDIUM


def depth_severity(code: int, depth_m: float) -> str | None:
    """The severity of a rut or a depression, or None where it is too shallow to count.

    >>> [depth_severity(RUTTING, depth) for depth in (0.005, 0.006, 0.013, 0.014, 0.026)]
    [None, 'L', 'L', 'M', 'H']
    """
    least, *limits = DEPTHS_M[code]
    return SEVERITIES[sum(depth_m > limit for limit in limits)] if depth_m >= least else None


def pothole_severity(area_m2: float, depth_m: float) -> str | None:
    """The severity of a pothole, or None where it is too small or too shallow to count.

    >>> pothole_severity(0.005, 0.03), pothole_severity(0.07, 0.03), pothole_severity(1.0, 0.02)
    (None, 'M', 'M')
    """
    least, *limits = POTHOLE_DIAMETERS_M
    diameter, depth = _diameter(area_m2), depth_severity(POTHOLE, depth_m)
    if depth is None or diameter < least:
        return None
    return _POTHOLE_SEVERITIES[SEVERITIES.index(depth)][sum(diameter > limit for limit in limits)]


def pothole_count(area_m2: float) -> float:
    """The holes that one pothole counts as.

    >>> pothole_count(0.1), pothole_count(1.2)
    (1.0, 2.4)
    """
    return max(1.0, area_m2 / POTHOLE_AREA_M2) if _diameter(area_m2) > POTHOLE_DIAMETERS_M[-1] else 1.0


def _diameter(area_m2: float) -> float:
    return 2 * math.sqrt(area_m2 / math.pi)


def assessed_codes(kinds: Iterable[str]) -> frozenset[int]:
    """The types that a survey assessed, from the kinds that it looked for."""
    return frozenset(code for kind in kinds for code in KIND_CODES.get(kind, ()))
