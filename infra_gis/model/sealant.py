"""Whether a crack is sealed, so that its width is the sealant's."""

from __future__ import annotations

from infra_gis.model.distress_types import CRACK_WIDTHS_M
from infra_gis.model.survey import Distress

FLUSH = 0.001
"""Metres of depth below which a crack is filled, if it is wide enough for a scan to see into it."""

OVERBAND = (0.030, 0.150)
"""Metres of width between which a dark band of unknown depth is sealant. Open cracks that wide are rare."""


def is_sealed(crack: Distress) -> bool:
    """
    >>> [is_sealed(Distress("crack", None, width_m=0.04, depth_m=depth)) for depth in (0.0, 0.02, None)]
    [True, False, True]
    """
    width = crack.width_m or 0
    if crack.depth_m is None:
        return OVERBAND[0] <= width <= OVERBAND[1]
    return crack.depth_m < FLUSH and width >= CRACK_WIDTHS_M[0]
