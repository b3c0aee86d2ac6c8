"""Which dark lines in a photo of a road are cracks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph

from infra_gis.model.survey import Distress

JOINED = 0.15
"""Metres within which pieces are one line."""

ELONGATION = 10.0
"""The least widths in the length of a lone crack. A smear of oil has fewer."""

RULE, RULE_SHARE, RULED = 0.001, 0.1, 60.0
"""A line is straight while it keeps within these metres, plus this share of its width. One that stays so for
this many times that distance was ruled: a joint, a kerb or a pole's shadow. Cracks reach about 30."""

VAGUE, VAGUE_LENGTH = 0.45, 1.5
"""A lone line whose width is uncertain by this share, and that is shorter than these metres, is dark on one
side only: the edge of a shadow or of a stain."""


def _is_crack(pieces: Sequence[Distress]) -> bool:
    lengths = np.array([piece.geometry.length for piece in pieces])
    sizes = [
        (piece.width_m or 0, 0 if piece.width_is_bound else piece.width_error_m or 0) for piece in pieces
    ]
    width, error = np.average(sizes, axis=0, weights=lengths)
    if lengths.sum() < ELONGATION * width or (error > VAGUE * width and lengths.sum() < VAGUE_LENGTH):
        return False
    tolerance = RULE + RULE_SHARE * width
    lines = shapely.simplify(shapely.get_parts([piece.geometry for piece in pieces]), tolerance)
    corners, line = shapely.get_coordinates(lines, return_index=True)
    runs = np.hypot(*np.diff(corners, axis=0).T)[np.diff(line) == 0]
    return bool(np.average(runs, weights=runs) < RULED * tolerance)


def true_cracks(found: Sequence[Distress]) -> list[Distress]:
    """Without the lines that are joints, shadows and smears. Other kinds of distress stay."""
    lines = [each for each in found if each.kind == "crack"]
    shapes = np.array([line.geometry for line in lines], object)
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", JOINED)
    graph = sparse.coo_array((np.ones(pairs.shape[1]), pairs), shape=(len(lines),) * 2)
    count, labels = csgraph.connected_components(graph, directed=False)
    groups: list[list[Distress]] = [[] for _ in range(count)]
    for line, label in zip(lines, labels, strict=True):
        groups[label].append(line)
    cracks = [line for group in groups if _is_crack(group) for line in group]
    return cracks + [each for each in found if each.kind != "crack"]
