"""Measured cracks as the distresses of ASTM D6433, with each metre of crack counted once."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from infra_gis.model import distress_types as types
from infra_gis.model.frame import Floats
from infra_gis.model.sealant import is_sealed
from infra_gis.model.survey import Distress
from infra_gis.pavement.patterns import Pattern, find_patterns
from infra_gis.pavement.strips import Strip, nearest_strip
from infra_gis.pavement.strokes import Segments, strokes

LEAST_LENGTH = 0.3
"""Metres. A shorter crack is listed and has no severity, as an inspector notes lengths to the foot."""

PIECE = 1.0
"""Metres: about the shortest piece of a crack that gets a direction and a severity of its own."""

ALIKE = 0.15
"""The share of a crack's usual width within which its pieces are rated together. Any crack varies so much,
and the whole is measured better than a metre of it."""

EDGE = 0.5
"""Metres from the edge of the pavement within which a crack along it is an edge crack."""

TWO_LANES = 5.0
"""Metres of seen width from which its edges are taken for the pavement's. A narrower scan may be one lane."""

BORDER = 0.04
"""Metres about a pattern, a pothole or a cover within which a crack is its outline."""

CRUMB = 0.15
"""Metres. A shorter end of a crack that leaves a pattern is part of its ragged outline."""


@dataclass(frozen=True)
class _Cracks:
    """The measured cracks, which the segments' ``owner`` indexes."""

    raw: Sequence[Distress]

    @cached_property
    def sealed(self) -> Floats:
        return np.array([is_sealed(crack) for crack in self.raw], float)

    @cached_property
    def sizes(self) -> dict[str, Floats]:
        names = ("width_m", "width_error_m", "depth_m", "confidence")
        return {name: np.array([getattr(crack, name) for crack in self.raw], float) for name in names}

    @cached_property
    def openings(self) -> Floats:
        """A width that is only an upper bound earns no more than the lowest severity."""
        bound = np.array([bool(crack.width_is_bound) for crack in self.raw], bool)
        return np.where(bound | (self.sealed > 0), 0, self.sizes["width_m"])

    def is_sealed(self, segments: Segments) -> bool:
        return (segments.mean(self.sealed) or 0) > 0.5

    def opening(self, segments: Segments) -> float:
        """To a micrometre, so that the mean of widths that are all at a limit is not under it."""
        return round(segments.mean(self.openings) or 0.0, 6)

    def measured(self, segments: Segments, shape: shapely.Geometry, note: str | None) -> Distress:
        """An ungraded crack with the sizes of the segments, and the rest from its longest part."""
        owners, inverse = np.unique(segments.owner, return_inverse=True)
        main = self.raw[owners[np.bincount(inverse, segments.length).argmax()]]
        sizes = {name: segments.mean(values) for name, values in self.sizes.items()}
        sealed = "sealed" if sizes["depth_m"] is not None else "taken as sealed from its width"
        note = ", ".join(filter(None, [note, sealed * self.is_sealed(segments)]))
        note = ". ".join(filter(None, [note, main.note]))
        length = float(segments.length.sum())
        return replace(main, geometry=shape, length_m=length, length_px=None, note=note or None, **sizes)


def grade_cracks(
    found: Sequence[Distress], strips: Sequence[Strip], taken: shapely.Geometry
) -> list[Distress]:
    """Nothing is a crack in or about what is ``taken`` by potholes and covers."""
    cracks = _Cracks(found)
    segments = Segments.of(cracks.raw)
    segments = segments[~segments.within(taken.buffer(BORDER))]
    graded = list[Distress]()
    for pattern in find_patterns(segments.lines()):
        inside = segments.within(pattern.shape.buffer(BORDER))
        if inside.any():
            graded.append(_area(cracks, segments[inside], pattern))
            segments = segments[~inside]
    areas = shapely.STRtree([area.geometry for area in graded])
    for stroke in strokes(segments):
        length, middle = float(stroke.length.sum()), stroke.middles[len(stroke) // 2]
        if length < CRUMB and len(near := areas.query_nearest(shapely.Point(middle), BORDER + CRUMB)):
            graded[near[0]] = replace(graded[near[0]], length_m=(graded[near[0]].length_m or 0) + length)
        else:
            graded += _pieces(cracks, stroke, nearest_strip(strips, middle))
    return graded


def _area(cracks: _Cracks, segments: Segments, pattern: Pattern) -> Distress:
    area, opening = cracks.measured(segments, pattern.shape, None), cracks.opening(segments)
    if pattern.kind == "block_crack":
        code, severity = types.BLOCK, types.crack_severity(opening)
    else:
        network = pattern.network and not cracks.is_sealed(segments)
        code, severity = types.ALLIGATOR, types.alligator_severity(opening, network=network)
    return replace(area, kind=pattern.kind, area_m2=pattern.shape.area, pci_code=code, severity=severity)


def _pieces(cracks: _Cracks, stroke: Segments, strip: Strip | None) -> Iterator[Distress]:
    """A crack whose direction or severity changes is recorded piece by piece."""
    along = stroke.length.cumsum() - stroke.length / 2
    length = float(stroke.length.sum())
    numbers = (along / length * max(round(length / PIECE), 1)).astype(int)
    located = np.stack(strip.road.locate(stroke.ends), axis=-1) if strip else None

    openings = np.array([cracks.opening(stroke[numbers == number]) for number in range(numbers[-1] + 1)])
    usual = np.median(openings[numbers])
    alike = np.abs(openings - usual) <= ALIKE * usual
    openings[alike] = cracks.opening(stroke[alike[numbers]])

    def classed(number: int) -> tuple[str | None, str, bool]:
        piece = stroke[numbers == number]
        run = None if strip is None or located is None else _run(strip, located[numbers == number])
        return run, types.crack_severity(openings[number]), cracks.is_sealed(piece)

    for (run, severity, _), group in itertools.groupby(np.unique(numbers), classed):
        piece = stroke[np.isin(numbers, list(group))]
        shape = shapely.line_merge(shapely.MultiLineString(piece.lines()))
        crack = cracks.measured(piece, shape, run)
        code = types.EDGE if run == "edge" else types.CRACK
        yield replace(crack, pci_code=code, severity=severity if length >= LEAST_LENGTH else None)


def _run(strip: Strip, located: Floats) -> str:
    """How a piece runs, from the chainage and the offset of its segments' ends."""
    along, across = np.abs(located[-1, 1] - located[0, 0])
    if across > along:
        return "transverse"
    station, offset = np.median(located.reshape(-1, 2), axis=0)
    road, (left, right) = strip.road, strip.edges(station)
    inset = min(offset - left, right - offset)
    if road.width_m and not road.derived:  # the two edges may differ by a gutter
        nearer, further = sorted([inset, road.width_m / 2 - abs(offset)])
        return "edge" if nearer <= EDGE and further <= 2 * EDGE else "longitudinal"
    return "edge" if inset <= EDGE and right - left >= TWO_LANES else "longitudinal"
