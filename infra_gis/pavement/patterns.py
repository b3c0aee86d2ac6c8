"""The areas in which cracks form a pattern: alligator cracking and block cracking."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from infra_gis.pavement.strips import valid

CROWDED = 0.125
"""Metres: half the spacing below which cracks side by side are one area. An area must be wider than that
spacing, so it takes at least three."""

LAPSE = 0.02
"""Square metres amid such cracks that may lie further from any, as where one of them fades for a while."""

PIECE, BLOCKS = 0.16, (0.09, 10.0)
"""Square metres: the largest piece of alligator cracking, about 0.5 m on its longest side, and the
standard's 0.3 by 0.3 m to 3 by 3 m of a block."""

BLOCK_SIDE = 4.0
"""Metres: the longest side of a block. Cracks along a road with a few across them enclose longer strips."""

SEALS = (0.02, 0.1)
"""Metres: half the gap in a crack that still closes a piece, and a block."""

LEAST_PIECES = 4
"""Pieces or blocks side by side. A few cracks each way enclose fewer by chance."""

LEAST_AREA = 0.25
"""Square metres of a pattern. Below it the cracks count singly, so that a speck does not cost 12 points."""

CLOSED = 0.25
"""The share of an area that closed pieces cover, from which it is a network."""

TOLERANCE = 0.005
"""Metres to which outlines are kept."""


class Pattern(NamedTuple):
    kind: str
    shape: shapely.Geometry
    network: bool = True


def _grow(shape: shapely.Geometry, *steps: float) -> shapely.Geometry:
    for step in steps:
        shape = valid(shape.buffer(step, quad_segs=3))
    return shape


def _union(shapes: Sequence[shapely.Geometry] | np.ndarray, margin: float) -> shapely.Geometry:
    return shapely.union_all(valid(shapely.buffer(shapes, margin, quad_segs=3)))


def _cells(lines: np.ndarray, seal: float) -> np.ndarray:
    """The pieces of surface that the lines enclose."""
    rings = [ring for part in shapely.get_parts(_union(lines, seal)) for ring in part.interiors]
    cells = np.array([shapely.Polygon(ring) for ring in rings], object)
    return valid(shapely.buffer(cells, seal, join_style="mitre", mitre_limit=2))


def _groups(cells: np.ndarray, least: int) -> Iterator[tuple[shapely.Geometry, np.ndarray]]:
    for group in shapely.get_parts(_union(cells, SEALS[1] / 2)):
        if len(members := cells[shapely.intersects(group, cells)]) >= least:
            yield _grow(group, -SEALS[1] / 2), members


def _filled(shape: shapely.Polygon, largest: float) -> shapely.Polygon:
    sound = [ring for ring in shape.interiors if shapely.Polygon(ring).area > largest]
    return valid(shapely.Polygon(shape.exterior, sound).simplify(TOLERANCE))


def _longest_side(cell: shapely.Geometry) -> float:
    return float(np.hypot(*np.diff(shapely.get_coordinates(shapely.oriented_envelope(cell)), axis=0).T).max())


def _alligators(lines: np.ndarray, near: shapely.Polygon) -> Iterator[Pattern]:
    cells = _cells(lines, SEALS[0])
    pieces = cells[shapely.area(cells) <= PIECE]
    closed = [group for group, _ in _groups(pieces, LEAST_PIECES)]
    crowded = _grow(_filled(near, LAPSE), -CROWDED)
    beside = cells[
        (shapely.area(cells) <= 2 * PIECE) & shapely.dwithin(cells, shapely.union_all(closed), SEALS[0])
    ]
    whole = _grow(shapely.union_all([crowded, *closed, *beside]), SEALS[0], -CROWDED - SEALS[0], CROWDED)
    for part in shapely.get_parts(whole):
        if (area := _filled(part, 4 * PIECE) if part.area else part).area >= LEAST_AREA:
            enclosed = shapely.union_all(pieces[shapely.intersects(area, pieces)]) & area
            yield Pattern("alligator_crack", area, enclosed.area >= CLOSED * area.area)


def _blocks(lines: np.ndarray, alligators: shapely.Geometry) -> Iterator[Pattern]:
    cells = _cells(lines, SEALS[1])
    cells = cells[(shapely.area(cells) >= BLOCKS[0]) & (shapely.area(cells) <= BLOCKS[1])]
    apart = shapely.area(shapely.intersection(cells, alligators)) < shapely.area(cells) / 2
    cells = cells[apart & np.array([_longest_side(cell) <= BLOCK_SIDE for cell in cells], bool)]
    for group, members in _groups(cells, LEAST_PIECES):
        side = float(np.median(shapely.area(members))) ** 0.5
        yield from (
            Pattern("block_crack", part)
            for part in shapely.get_parts(_with_open_blocks(group, lines, side) - alligators)
            if part.area >= LEAST_PIECES * BLOCKS[0]
        )


def _with_open_blocks(group: shapely.Geometry, lines: np.ndarray, side: float) -> shapely.Geometry:
    """The outermost blocks are open: cracks leave the closed ones side by side, and end within a block."""
    leaving = shapely.get_parts(shapely.difference(lines, _grow(group, SEALS[0])))
    short = leaving[shapely.covered_by(leaving, _grow(group, 1.5 * side))]
    stubs = short[shapely.dwithin(short, group, 2 * SEALS[1]) & (shapely.length(short) > side / 3)]
    shape = group
    if len(stubs) >= LEAST_PIECES:
        shape = shapely.convex_hull(shapely.GeometryCollection([group, *stubs])) & _grow(group, 1.5 * side)
    elif shapely.length(stubs).sum() > side:  # one block with a gap in its outline
        joined = _grow(_union([group, *short], side / 2), -side / 2 - SEALS[1], SEALS[1])
        shape = shapely.union_all(
            [group, *(part for part in shapely.get_parts(joined) if part.intersects(group))]
        )
    return shapely.union_all([_filled(part, BLOCKS[1]) for part in shapely.get_parts(shape)])


def find_patterns(lines: Sequence[shapely.Geometry]) -> list[Pattern]:
    """Areas that do not overlap."""
    shapes = shapely.simplify(shapely.force_2d(np.array(lines, object)), 2 * TOLERANCE)
    tree, found = shapely.STRtree(shapes), []
    for near in shapely.get_parts(_union(shapes, CROWDED)):
        cluster = shapes[tree.query(near, "intersects")]
        if len(cluster) > 2 or near.interiors:
            alligators = list(_alligators(cluster, near))
            found += [*alligators, *_blocks(cluster, shapely.union_all([it.shape for it in alligators]))]
    blocks = sorted((it for it in found if it.kind == "block_crack"), key=lambda it: -it.shape.area)
    kept = [it for it in found if it.kind != "block_crack"]
    for block in blocks:  # a block may enclose a pattern that it does not touch
        rest = block.shape - shapely.union_all([it.shape for it in kept if it.shape.intersects(block.shape)])
        if rest.area >= LEAST_AREA:
            kept.append(block._replace(shape=rest))
    return kept
