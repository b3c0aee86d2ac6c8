"""The severity that a distress's sizes give, and those that it could have within their errors."""

from __future__ import annotations

from dataclasses import replace

from infra_gis.model import distress_types as types
from infra_gis.model.distress_types import ALLIGATOR, BLOCK, CRACK, EDGE, POTHOLE
from infra_gis.model.survey import Distress

WIDTH_ERROR, DEPTH_ERROR, AREA_ERROR = 0.1, 0.05, 0.1
"""Shares of a size: a millimetre at a crack's first limit, and about twice the mean errors of a scan."""


def can_grade(distress: Distress) -> bool:
    if distress.pci_code in (CRACK, EDGE, BLOCK):
        return distress.width_m is not None
    return distress.pci_code in types.DEPTHS_M and None not in (distress.depth_m, distress.area_m2)


def grade(distress: Distress) -> str | None:
    if distress.pci_code in (CRACK, EDGE, BLOCK):
        return types.crack_severity(distress.width_m or 0)
    if distress.pci_code == ALLIGATOR:
        return types.alligator_severity(distress.width_m or 0, network=True)
    if distress.pci_code == POTHOLE:
        return types.pothole_severity(distress.area_m2 or 0, distress.depth_m or 0)
    return types.depth_severity(distress.pci_code or 0, distress.depth_m or 0)


def at_the_extreme(distress: Distress, sign: int) -> Distress:
    """With the severity of sizes that are less (-1) or more (1) by their error, unless someone set it.

    >>> hole = Distress("pothole", None, POTHOLE, "L", area_m2=0.02, depth_m=0.049)
    >>> [at_the_extreme(hole, sign).severity for sign in (-1, 1)]
    ['L', 'M']
    """
    sized = can_grade(distress) or (distress.pci_code == ALLIGATOR and distress.width_m)
    if distress.review or not sized or grade(distress) != distress.severity:
        return distress
    width = distress.width_m or 0
    off = replace(
        distress,
        width_m=width + sign * (distress.width_error_m or WIDTH_ERROR * width),
        depth_m=(distress.depth_m or 0) * (1 + sign * DEPTH_ERROR),
        area_m2=(distress.area_m2 or 0) * (1 + sign * AREA_ERROR),
    )
    return distress if grade(off) == distress.severity else replace(distress, severity=grade(off))
