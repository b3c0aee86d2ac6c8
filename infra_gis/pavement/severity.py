"""The choices that ASTM D6433 leaves to the inspector's eye, as numbers."""

from __future__ import annotations

from infra_gis.model.distress_types import CRACK_WIDTHS_M, HIGH, LOW, MEDIUM

SPALLED = CRACK_WIDTHS_M[0]
"""Metres of mean width from which the pieces of an alligator network count as spalled. The standard gives
no width for this distress, so its first limit for other cracks serves."""

RIM = 0.2
"""The share of its greatest depth at which a rut or a depression ends. Neither has an edge."""


def alligator_severity(width_m: float, *, network: bool) -> str:
    """Parallel cracks are low, closed pieces are medium, and closed pieces with spalled edges are high.

    >>> [alligator_severity(width, network=True) for width in (0.006, 0.012)]
    ['M', 'H']
    """
    if not network:
        return LOW
    return HIGH if width_m >= SPALLED else MEDIUM
