"""The reasons why a person must look at a section before it is used."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from infra_gis.geometry.plausible import is_bridge_sized, with_size_checked
from infra_gis.geometry.templates import TEMPLATES
from infra_gis.geometry.templates.parameters import Values
from infra_gis.model.section import Box, Section, Shape
from infra_gis.sections.snap import Lines
from infra_gis.sections.trace import Trace

ASTRAY = 2.5
"""Close-up pixels between the trace and the template past which they disagree."""

TRACED_SHARE = 0.15
"""The share of the outline in disagreement past which the template is not the section's."""

DOUBTFUL_SHARE = 0.025
"""The share past which the template is kept, for review."""

DOUBTFUL_AREA = 0.15
"""The share by which the fitted trace may differ in area from the likeliest one."""

MIN_INK_SHARE = 0.8
"""The share of the outline that must lie on drawn lines. Lettering and fittings hide some of any."""

MIN_CONFIDENCE = 0.93
"""The network's mean probability inside a trace, under which its outline is often wrong somewhere."""

THINNEST = 2.5
"""Pixels of the page. The two lines of a thinner member run together."""

UNEQUAL = 1.25
"""The ratio past which two lengths that are usually equal are in doubt."""

LOPSIDED = 0.3
"""The ratio of two cantilevers under which the shorter may be no edge of the deck."""

SLENDER = 0.025
"""The share of a deck's width that its webs take together, under which they are not concrete's."""

STUB = 2.0
"""Slab thicknesses. Webs that give a deck less depth than this may be the haunches on steel girders."""

MASSIVE = (1.6, 1.9)
"""Metres of mean width and of depth, past both of which a web is seldom built solid."""

MIRRORED = "only half is drawn, and it was mirrored about its centre line"
SLAB_BROKEN_OFF = "the slab on this girder seems to be broken off, so it is left out"
ROUGH_SLAB = "the slab is hard to tell from its kerbs and bars, so its outline is rough"
RIBBED = "ribs line the inside of the girder, so it may be a steel box whose walls are only plates"
PLATED = "the webs are blank and end under the slab, so it may be a steel box whose walls are only plates"
ON_PADS = "a layer under the beams was taken for bearing pads, and left out of the depth"
NO_TIP = "no line is drawn at the tip of a cantilever"
TWO_TIPS = "more than one line may be the tip of a cantilever"
LINED = "a second line runs round the outline, which may have followed a stirrup"
PART_UNSURE = "part of the drawing may or may not be structure"
AT_AXIS = "the view ends at a centre line, so this may be half of a section"
HOLLOW = "a web this wide and deep is seldom solid, so it may be a box whose cell is not drawn"

_MEMBERS = ("web_width", "flange_thickness", "slab_thickness", "top_slab_thickness", "bottom_slab_thickness")


def fit_reasons(drawn: Shape, trace: Trace, astray: float, lines: Lines) -> Iterator[str]:
    """Doubts about a template's fit. ``drawn`` is in pixels of the page."""
    p = Values(drawn.parameters)
    if astray > DOUBTFUL_SHARE:
        yield f"{astray:.0%} of the traced outline departs from the template"
    if lines.share < MIN_INK_SHARE:
        yield f"only {lines.share:.0%} of the outline lies on drawn lines"
    if trace.confidence < MIN_CONFIDENCE:
        yield "the outline is unclear in the drawing"
    if TEMPLATES[drawn.template].is_steel:
        yield "steel plates are seldom drawn to scale, so check their thickness"
    elif thin := [name for name in _MEMBERS if p.get(name, np.inf) < THINNEST]:
        yield f"{' and '.join(thin)} cannot be measured at under {THINNEST:g} pixels"
    elif TEMPLATES[drawn.template].webs == 1 and p.count("girders") * p["web_width"] < SLENDER * drawn.width:
        yield "the webs are too few or too thin for the deck, so they may be steel girders"
    elif TEMPLATES[drawn.template].family == "t" and p["depth"] < STUB * p["slab_thickness"]:
        yield "the webs are shallower than the slab, so they may be haunches over steel girders"
    tips = sorted((p["flange_thickness"], p["flange_thickness_right"]))
    if tips[1] > UNEQUAL * tips[0] + 1:
        yield "the two tips differ in thickness, so one may include a cap"
    short, long = sorted((p["cantilever_left"], p["cantilever_right"]))
    if short < LOPSIDED * long and long > THINNEST + 0.3 * p["depth"]:
        yield "one cantilever is far shorter than the other, so this may be half of a section"
    yield from _girder_reasons(p, drawn.width)


def _girder_reasons(p: Values, width: float) -> Iterator[str]:
    """Girders are nearly always alike, so a difference is as often a misreading as it is real."""
    girders = [p.of_girder(number + 1) for number in range(p.count("girders"))]
    webs, depths, spacings = (
        [own[name] for own in girders] for name in ("web_width", "depth", "girder_spacing")
    )
    if max(webs) > UNEQUAL * min(webs):
        yield "the webs differ in width, as where a view joins halves of two sections"
    fall = width * max(abs(p["crossfall_left"]), abs(p["crossfall_right"])) / 100
    if max(depths) - min(depths) > fall / 2 + THINNEST:
        yield "the girders differ in depth by more than the crossfall explains"
    if len(girders) > 2 and max(spacings[:-1]) > UNEQUAL**2 * min(spacings[:-1]):
        yield "the girders are unevenly spaced, so one may have been missed"


def with_size_doubted(section: Section) -> Section:
    """A find with the doubts about its present size, in place of any about an earlier one."""
    reasons, shape = [reason for reason in section.reasons if reason != HOLLOW], section.shape
    if shape and shape.template in ("t", "tapered_t") and is_bridge_sized(shape):
        p = Values(shape.parameters)
        if p["web_width"] + p["web_taper"] > MASSIVE[0] and shape.depth > MASSIVE[1]:
            reasons.append(HOLLOW)
    return with_size_checked(replace(section, reasons=tuple(reasons)))


def place_reasons(box: Box, window: Box) -> Iterator[str]:
    """Both are left, top, right and bottom in pixels."""
    if min(box[0] - window[0], box[1] - window[1], window[2] - box[2], window[3] - box[3]) < 1:
        yield "the section touches the edge of the page or of --box, so it may be cut off"
