"""The unit of a view's bare numbers, from what size a bridge can be."""

from __future__ import annotations

from collections.abc import Sequence

from infra_gis.geometry.templates import TEMPLATES
from infra_gis.model.section import Shape
from infra_gis.sections.printed.agreement import Agreement

RIVAL = 0.75
"""The share of the best unit's support from which another explains the numbers as well."""

WIDTHS = (0.25, 55.0)
DECK_WIDTHS = (1.2, 55.0)
"""Metres: of any section, and of a slab or of several girders."""

DEPTHS = {"slab": (0.15, 2.5), "voided slab": (0.3, 2.9), "box beams": (0.25, 2.4), "box": (0.4, 15.0)}
GIRDER_DEPTHS = (0.3, 5.0)
TRACED_DEPTHS = (0.15, 12.0)

MEMBERS = {"web_width": (0.09, 4.0), "slab_thickness": (0.05, 1.0), "top_slab_thickness": (0.05, 1.3)}
"""Metres of concrete."""


def is_bridge_sized(drawn: Shape, across: float, up: float) -> bool:
    """Whether a shape in pixels is a usual bridge section at these metres a pixel."""
    family = TEMPLATES[drawn.template].family if drawn.template in TEMPLATES else None
    deck = family in ("slab", "voided slab") or drawn.parameters.get("girders", 1) > 1
    sizes = [
        (drawn.width * across, DECK_WIDTHS if deck else WIDTHS),
        (drawn.depth * up, DEPTHS.get(family, GIRDER_DEPTHS) if family else TRACED_DEPTHS),
    ]
    if "steel" not in (family or ""):
        sizes += [
            (drawn.parameters[name] * up, MEMBERS[name]) for name in MEMBERS if name in drawn.parameters
        ]
    return all(low <= size <= high for size, (low, high) in sizes)


def best_explained(agreements: Sequence[Agreement]) -> list[Agreement]:
    """One agreement for each scale that explains the numbers about as well as any, the best first."""
    ranked = sorted(agreements, key=lambda one: -round(one.support, 6))
    kept: list[Agreement] = []
    for one in ranked:
        known = any(abs(one.scales[0] / other.scales[0] - 1) < 0.1 for other in kept)
        if one.support >= RIVAL * ranked[0].support and not known:
            kept.append(one)
    return kept
