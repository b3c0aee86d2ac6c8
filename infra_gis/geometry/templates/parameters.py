"""The named parameters that templates share, and the values that absent ones take."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal


@dataclass(frozen=True)
class Parameter:
    """What a parameter means.

    Attributes
    ----------
    kind
        A ``length`` is never negative, an ``offset`` is a signed length.
    follows
        The parameter whose value this one takes when absent; otherwise it is zero.
    needs
        Parameters that mean nothing without this one, and that it cannot do without.
    """

    meaning: str
    kind: Literal["length", "offset", "percent", "count"] = "length"
    follows: str | None = None
    needs: tuple[str, ...] = ()


PARAMETERS = {
    "girders": Parameter("number of girders", "count"),
    "cells": Parameter("number of cells in a box", "count"),
    "voids": Parameter("number of round voids", "count"),
    "depth": Parameter("from the top surface to the soffit, at a girder's axis"),
    "girder_spacing": Parameter("between the axes of neighbouring girders"),
    "girder_width": Parameter("of one box beam"),
    "web_width": Parameter("of a web: at the soffit if it tapers, square to its faces if it is inclined"),
    "web_taper": Parameter("how far a web's outer face moves out between the soffit and the flange"),
    "bottom_width": Parameter("of the soffit of a slab, box or U"),
    "cantilever_left": Parameter("from the left tip to the top of the outer girder's face"),
    "cantilever_right": Parameter("from the right tip to the top of the outer girder's face"),
    "flange_thickness": Parameter("at the tip of the cantilever"),
    "flange_thickness_right": Parameter("at the right tip, where it differs", follows="flange_thickness"),
    "flange_root_thickness": Parameter("where the cantilever meets the girder", follows="flange_thickness"),
    "cantilever_haunch_height": Parameter(
        "the part of the root thickness that a haunch adds", needs=("cantilever_haunch_length",)
    ),
    "cantilever_haunch_length": Parameter("of that haunch, from the girder's face"),
    "edge_rise_left": Parameter("how far the left tip is raised, as under a cap", needs=("edge_width_left",)),
    "edge_width_left": Parameter("of the strip that rises to the left tip"),
    "edge_rise_right": Parameter("how far the right tip is raised", needs=("edge_width_right",)),
    "edge_width_right": Parameter("of the strip that rises to the right tip"),
    "slab_thickness": Parameter("between girders, clear of the haunches"),
    "haunch_height": Parameter("what a haunch adds to the slab beside a girder", needs=("haunch_length",)),
    "haunch_length": Parameter("of that haunch, from the girder's face"),
    "top_flange_width": Parameter("of a girder under a slab"),
    "top_flange_thickness": Parameter("at that flange's edge, below the slab"),
    "top_flange_taper": Parameter("height of the slope from that edge to the web"),
    "top_fillet_height": Parameter("the part of that slope that a fillet adds", needs=("top_fillet_width",)),
    "top_fillet_width": Parameter("of that fillet, from the web's face"),
    "bottom_flange_width": Parameter("of the bulb"),
    "bottom_flange_thickness": Parameter("at the bulb's edge"),
    "bottom_flange_taper": Parameter("height of the slope from that edge to the web"),
    "bottom_fillet_height": Parameter(
        "the part of that slope that a fillet adds", needs=("bottom_fillet_width",)
    ),
    "bottom_fillet_width": Parameter("of that fillet, from the web's face"),
    "top_slab_thickness": Parameter("over a cell, clear of the haunches"),
    "bottom_slab_thickness": Parameter("under a cell, clear of the haunches"),
    "inner_web_width": Parameter("of a web between two cells", follows="web_width"),
    "inner_web_spacing": Parameter("between the axes of inner webs, with three or more cells"),
    "cell_top_haunch_height": Parameter("of a cell's upper corners", needs=("cell_top_haunch_length",)),
    "cell_top_haunch_length": Parameter("of a cell's upper corners"),
    "cell_bottom_haunch_height": Parameter("of a cell's lower corners", needs=("cell_bottom_haunch_length",)),
    "cell_bottom_haunch_length": Parameter("of a cell's lower corners"),
    "side_height": Parameter("of a voided slab's side, from the soffit to the cantilever"),
    "void_width": Parameter("of a round void"),
    "void_height": Parameter("of a round void, where it is oblong", follows="void_width"),
    "void_spacing": Parameter("between the centres of round voids"),
    "void_cover": Parameter("from the soffit to the underside of a round void"),
    "crossfall_left": Parameter("fall from the crown to the left edge; negative where it rises", "percent"),
    "crossfall_right": Parameter("fall from the crown to the right edge; negative where it rises", "percent"),
    "crown_offset": Parameter("from the centre of the deck to the crown, right positive", "offset"),
    "soffit_slope": Parameter("rise of each girder's soffit to the right", "percent"),
    "web_lean": Parameter("lean of the whole section, top to the right", "percent"),
}

DEPENDENT = frozenset(name for parameter in PARAMETERS.values() for name in parameter.needs)
"""The lengths of haunches, fillets and raised edges, which come and go with their heights."""

PER_GIRDER = ("depth", "web_width", "girder_spacing")
"""Parameters that one girder can override: ``depth_2`` is the depth of the second from the left."""


@cache
def definition(name: str) -> Parameter | None:
    """The definition of a parameter or of one girder's override; None for an unknown name."""
    shared, _, number = name.rpartition("_")
    if shared in PER_GIRDER and number.isdecimal():
        return Parameter(f"{shared} of girder {number}", follows=shared)
    return PARAMETERS.get(name)


def kind_of(name: str) -> str:
    """``length``, ``offset``, ``percent`` or ``count``."""
    parameter = definition(name)
    return parameter.kind if parameter else "length"


def is_length(name: str) -> bool:
    return kind_of(name) in ("length", "offset")


def map_lengths(values: Mapping[str, float], convert: Callable[[float], float]) -> dict[str, float]:
    """Convert the lengths among the values, and leave counts and percentages."""
    return {name: convert(value) if is_length(name) else value for name, value in values.items()}


class Values(dict[str, float]):
    """Parameter values that answer for absent ones, and collect a section's clearances as it is built."""

    def __init__(self, values: Mapping[str, float], clearances: list[tuple[str, float]] | None = None):
        super().__init__(values)
        self.clearances = [] if clearances is None else clearances

    def __missing__(self, name: str) -> float:
        follows = PARAMETERS[name].follows
        return self[follows] if follows else 0.0

    def count(self, name: str) -> int:
        return int(self.get(name, 1))

    def of_girder(self, number: int) -> Values:
        """The values with the overrides of one girder, counted from 1, in place of the shared ones."""
        own = {name: self[f"{name}_{number}"] for name in PER_GIRDER if f"{name}_{number}" in self}
        return Values(self | own, self.clearances) if own else self

    def room(self, fault: str, length: float) -> float:
        """Record a length that cannot be negative, and return it clamped at zero."""
        self.clearances.append((fault, length))
        return length if length > 0 else 0.0
