"""A section as Allplan Bridge draws it: corners where lines parallel to the two axes cross."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import shapely

from infra_gis.geometry.loft import TOLERANCE_M, WELD_M, Loft, parameters_at
from infra_gis.geometry.templates.paper import paper_parameters
from infra_gis.geometry.templates.parameters import is_length
from infra_gis.model.bridge import Bridge
from infra_gis.model.frame import Floats
from infra_gis.model.section import TRACED


class Parallel(NamedTuple):
    """A line at a distance, or a variable's, from another. POS is up from Zloc and left of Yloc."""

    name: str
    distance: float | str
    side: Literal["POS", "NEG"]
    base: str


@dataclass(frozen=True)
class Construction:
    """Variables with value and meaning, lines, corners as pairs of lines, and values at the knots."""

    variables: list[tuple[str, float, str]] = field(default_factory=list)
    lines: list[Parallel] = field(default_factory=list)
    boundaries: list[list[tuple[str, str]]] = field(default_factory=list)
    tables: dict[str, Floats] = field(default_factory=dict)


def _by_paper_parameters(bridge: Bridge, loft: Loft) -> Construction | None:
    """Lines that follow the paper's P3 to P8, where those give the whole outline."""
    paper = paper_parameters(bridge.sections[0].shape)
    if paper is None or len(loft.knots) > 1 or bridge.tables:
        return None
    p3, p4, p5, p6, p7, p8 = (paper[f"P{number}"] or 0.0 for number in range(3, 9))
    right, up = bridge.offset
    xs = {"web": p7 / 2, "root": p7 / 2 + p8, "tip": p7 / 2 + p8 + p6}
    ys = {"top": 0.0, "under_tip": -p3, "under_root": -p3 - p4, "soffit": -p3 - p4 - p5}
    half = [("tip", "top"), ("tip", "under_tip"), ("root", "under_root"), ("web", "soffit")]
    half = list({(xs[x], ys[y]): (x, y) for x, y in half}.values())
    corners = [(-1, x, y) for x, y in half] + [(1, x, y) for x, y in half[::-1]]
    outline = shapely.Polygon([(right + sign * xs[x], up + ys[y]) for sign, x, y in corners])
    if shapely.hausdorff_distance(outline, loft.profiles[0].polygon()) > TOLERANCE_M:
        return None
    variables = [
        ("P3", p3, "Flange thickness at the tip"),
        ("P4", p4, "What the flange gains towards the web"),
        ("P5", p5, "Height of the web"),
        ("P6", p6, "Length of a cantilever"),
        ("P7_half", p7 / 2, "Half the width of the soffit"),
        ("P8", p8, "Taper of a web face"),
    ]
    lines = [
        Parallel("centre", right, "NEG", "Yloc"),
        Parallel("top", up, "POS", "Zloc"),
        Parallel("under_tip", "P3", "NEG", "top"),
        Parallel("under_root", "P4", "NEG", "under_tip"),
        Parallel("soffit", "P5", "NEG", "under_root"),
    ]
    sides: tuple[tuple[str, Literal["POS", "NEG"]], ...] = (("left", "POS"), ("right", "NEG"))
    for name, side in sides:
        lines += [
            Parallel(f"{name}_web", "P7_half", side, "centre"),
            Parallel(f"{name}_root", "P8", side, f"{name}_web"),
            Parallel(f"{name}_tip", "P6", side, f"{name}_root"),
        ]
    boundary = [(f"{'left' if sign < 0 else 'right'}_{x}", y) for sign, x, y in corners]
    return Construction(variables, lines, [boundary])


def _by_coordinates(bridge: Bridge, loft: Loft) -> Construction:
    """One line for each distinct coordinate, which follows a table where it changes along the bridge."""
    lengths = {name: value for name, value in parameters_at(bridge, bridge.start).items() if is_length(name)}
    meaning = "At the start, for reference: the outline does not follow it"
    construction = Construction([(name, value, meaning) for name, value in lengths.items()])
    names: dict[tuple[str, bytes], str] = {}

    def line(axis: str, values: Floats) -> str:
        key = axis, (values.round(6) + 0.0).tobytes()
        if key not in names:
            name = names[key] = f"L{len(names) + 1}"
            distance: float | str = float(values[0])
            if np.ptp(values) > WELD_M:
                distance = f"to_{name}"
                construction.tables[distance] = values
                construction.variables.append((distance, float(values[0]), f"From {axis} to {name}"))
            construction.lines.append(Parallel(name, distance, "NEG" if axis == "Yloc" else "POS", axis))
        return names[key]

    rings = loft.whole()
    if bridge.sections[0].shape.template == TRACED:  # it may be several polygons
        rings = [ring for index in range(len(loft.profiles[0].parts)) for ring in loft.part(index)]
    for ring in rings:
        construction.boundaries.append(
            [(line("Yloc", x), line("Zloc", y)) for x, y in ring.transpose(1, 2, 0)]
        )
    return construction


def construction_of(bridge: Bridge, loft: Loft) -> Construction:
    """The section's lines: driven by the paper's parameters where it is one of the paper's shapes."""
    return _by_paper_parameters(bridge, loft) or _by_coordinates(bridge, loft)
