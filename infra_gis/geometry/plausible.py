"""Whether a section's size in metres can be a bridge's."""

from __future__ import annotations

import math
from dataclasses import replace

from infra_gis.model.section import Section, Shape

WIDTHS = (0.2, 60.0)
DEPTHS = (0.15, 16.0)
"""Metres. Outside these a section's scale is in doubt."""

THINNEST_CONCRETE = 0.07
"""Metres of web."""

_WRONG_SIZE = "no bridge section is "
_STEEL = "the webs are too thin for concrete; a steel plate is seldom drawn to scale"


def is_bridge_sized(shape: Shape) -> bool:
    return WIDTHS[0] < shape.width < WIDTHS[1] and DEPTHS[0] < shape.depth < DEPTHS[1]


def with_size_checked(section: Section) -> Section:
    """The section with the doubts about its present size, in place of any about an earlier one."""
    reasons = [reason for reason in section.reasons if not reason.startswith((_WRONG_SIZE, _STEEL))]
    if shape := section.shape:
        if not is_bridge_sized(shape):
            reasons.append(
                f"{_WRONG_SIZE}{shape.width:.5g} m wide and {shape.depth:.4g} m deep; check the scale"
            )
        elif shape.parameters.get(
            "web_width", math.inf
        ) < THINNEST_CONCRETE and not shape.template.startswith("steel"):
            reasons.append(_STEEL)
    return replace(section, reasons=tuple(reasons))
