"""The paper's parameters P1 to P8 for its three templates."""

from __future__ import annotations

from infra_gis.geometry.templates import LENGTH_DECIMALS
from infra_gis.geometry.templates.deck import Surface
from infra_gis.geometry.templates.parameters import Values
from infra_gis.model.section import Shape

PAPER_TEMPLATES = ("slab", "t", "tapered_t")


def paper_parameters(
    shape: Shape, origin: tuple[float, float] | None = None
) -> dict[str, float | None] | None:
    """P1 to P8 of a slab, T or tapered T; None for other templates and for several girders.

    The paper's shapes are symmetric and level, so P3 and P6 are the means of the two sides, and crossfall
    and haunches are left out.

    Parameters
    ----------
    origin
        The top centre of the deck from the page's top left corner, y down, in the shape's unit. Without it
        the top left corner of the section, P1 and P2, is None.

    Examples
    --------
    >>> from infra_gis.geometry.templates import build_shape
    >>> slab = build_shape("slab", {"bottom_width": 10.0, "depth": 0.5})
    >>> list(paper_parameters(slab, (6.0, 2.0)).values())
    [1.0, 2.0, 0.5, 0.0, 0.0, 0.0, 10.0, 0.0]
    """
    p = Values(shape.parameters)
    if shape.template not in PAPER_TEMPLATES or p.count("girders") > 1:
        return None
    p = p.of_girder(1)
    is_slab = shape.template == "slab"
    cantilever = (p["cantilever_left"] + p["cantilever_right"]) / 2
    web = p["bottom_width" if is_slab else "web_width"]
    root = p["depth" if is_slab else "flange_root_thickness"]
    tip = root if is_slab and not cantilever else (p["flange_thickness"] + p["flange_thickness_right"]) / 2
    x, y = Surface(p).below(-(cantilever + p["web_taper"] + web / 2), 0.0)
    corner = (origin[0] + x, origin[1] - y) if origin else (None, None)
    values = (*corner, tip, root - tip, p["depth"] - root, cantilever, web, p["web_taper"])
    return {
        f"P{number}": None if value is None else round(value, LENGTH_DECIMALS)
        for number, value in enumerate(values, 1)
    }
