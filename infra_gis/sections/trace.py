"""From the network's masks to an outline, with how sure each part of it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import contourpy
import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import MultiPolygon, Polygon

from infra_gis.model.section import Box
from infra_gis.model.sheet import Array
from infra_gis.sections.evidence import Evidence

Masks = NDArray[np.float32]
"""The probabilities of material and of void, shape (2, height, width)."""

Outline: TypeAlias = Polygon | MultiPolygon

SPACING = 2.5
"""Pixels between the points taken from a trace."""

LINKED = 0.3
"""The probability at which two pieces of a mask count as one section."""

OTHER_LEVELS = (0.72, 0.3, 0.9, 0.97)
"""Probabilities at which a mask is traced again, to shed a doubtful blob or fill a doubtful bite."""

SAME_WIDTH = 0.85
"""A trace at another level that keeps less of the width has lost part of the section."""

_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Trace:
    """A section in its close-up, y up, where the page's (x, y) lies at (x, -y) times ``zoom``.

    Attributes
    ----------
    edge
        Points on the outline, each weighted by how sharp the mask is there.
    presence, confidence
        The mean probability inside it of being in a section, and of the likelier of material and void.
    others
        Makes the traces at other probabilities, which a good fit never needs.
    """

    outline: Outline
    zoom: float
    edge: Evidence
    presence: float = 1.0
    confidence: float = 1.0
    others: Callable[[], Iterable[Trace]] = tuple

    @property
    def coarseness(self) -> float:
        """The factor on every tolerance where the page is coarser than the close-up."""
        return max(1.0, 0.7 * self.zoom)

    @property
    def bounds(self) -> Box:
        """Left, top, right and bottom in the page's pixels."""
        left, bottom, right, top = (side / self.zoom for side in self.outline.bounds)
        return left, -top, right, -bottom


def _regions(mask: Masks, level: float) -> list[Polygon]:
    """The outer rings of where a mask passes a level, to a fraction of a pixel, without specks."""
    left, top, width, height = cv2.boundingRect((mask > level).view(np.uint8))
    near = np.pad(mask, 1)[top : top + height + 2, left : left + width + 2]
    lines = contourpy.contour_generator(z=near, line_type="Separate").lines(level)
    regions = [Polygon(np.asarray(line) + np.array([left, top]) - 0.5) for line in lines if len(line) > 12]
    return [region.buffer(0) for region in regions if region.exterior.is_ccw and region.area > 12]


def _outline(envelope: Masks, void: Masks, level: float) -> Outline:
    shells = _regions(envelope, level)
    largest = max((shell.area for shell in shells), default=0.0)
    solid = shapely.union_all([shell for shell in shells if shell.area > 0.02 * largest])
    if voids := [
        region for region in _regions(void, min(level, OTHER_LEVELS[0])) if region.area > 0.004 * largest
    ]:
        solid -= shapely.union_all(voids) & solid.buffer(-1.0)
    return shapely.simplify(solid, 0.1)


def _own(masks: Masks, within: Box) -> Masks:
    """The masks of only the largest section that reaches into a box."""
    _, labels = cv2.connectedComponents((masks.sum(axis=0) > LINKED).astype(np.uint8))
    left, top, right, bottom = (max(0, round(side)) for side in within)
    votes = np.bincount(labels[top:bottom, left:right].ravel(), minlength=2)[1:]
    own = (labels == votes.argmax() + 1) & votes.any()
    return np.asarray(masks * cv2.dilate(own.astype(np.uint8), _SQUARE, iterations=2), np.float32)


def _sharpness(material: Masks, edge: Evidence) -> Array:
    """How far the mask falls across each point of its outline, from 0 to 1."""
    places = np.array([edge.points + way * edge.normals - 0.5 for way in (-2, 2)], np.float32)
    inside, outside = cv2.remap(material, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
    return np.clip((inside - outside) / 0.7, 0.1, 1).astype(float)


def trace_masks(masks: Masks, within: Box, zoom: float, scales: Array, shift: Array) -> Trace | None:
    """The largest section that reaches into a box, with each pixel scaled and then shifted."""
    masks = _own(masks, within)
    envelope = masks.sum(axis=0).clip(0, 1)
    core = cv2.erode((envelope > 0.5).astype(np.uint8), _SQUARE) > 0
    if not core.any():
        return None
    presence, confidence = float(envelope[core].mean()), float(masks.max(axis=0)[core].mean())

    @cache
    def at(level: float) -> Trace | None:
        if not (outline := _outline(envelope, masks[1], level)).area:
            return None
        edge = Evidence.along(outline, SPACING)
        weights = edge.weights * _sharpness(masks[0], edge)
        edge = Evidence(edge.points * scales + shift, edge.normals * np.sign(scales), weights)
        outline = shapely.transform(outline, lambda xy: xy * scales + shift)
        return Trace(outline, zoom, edge, presence, confidence)

    if not (likeliest := at(0.5)):
        return None
    least = SAME_WIDTH * np.ptp(likeliest.bounds[::2])

    def others() -> Iterator[Trace]:
        return (one for one in map(at, OTHER_LEVELS) if one and np.ptp(one.bounds[::2]) > least)

    return replace(likeliest, others=others)
