"""The plan of an alignment: a chain of lines, arcs and clothoids."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from infra_gis.errors import GeometryError
from infra_gis.model.frame import Floats

ROUNDING_M = 0.01
"""Ends this close together meet: programs and people round coordinates and stations to centimetres."""

NEGLIGIBLE_M = 1e-6
"""A shorter segment has no direction that float64 map coordinates could give."""

QUADRATURE_NODES = 24
"""Gauss-Legendre nodes along a clothoid: exact to a micrometre through more than a full turn."""


class PlanSegment(NamedTuple):
    """A piece whose curvature changes linearly with distance.

    Lengths are metres, the heading is radians anticlockwise from +x, and curvature is positive to the left.
    """

    x: float
    y: float
    heading: float
    length: float
    start_curvature: float = 0.0
    end_curvature: float = 0.0

    @property
    def kind(self) -> Literal["line", "arc", "clothoid"]:
        if abs(self.end_curvature - self.start_curvature) * self.length**2 > NEGLIGIBLE_M:
            return "clothoid"
        return "arc" if self.start_curvature else "line"

    @property
    def end(self) -> Floats:
        """The last point."""
        return _positions(np.array([self]), np.array([self.length]))[0]

    @property
    def end_heading(self) -> float:
        return self.heading + self.length * (self.start_curvature + self.end_curvature) / 2

    @classmethod
    def between(cls, start: Floats, end: Floats) -> PlanSegment:
        """The line from one point to another."""
        east, north = (float(value) for value in end - start)
        return cls(float(start[0]), float(start[1]), math.atan2(north, east), math.hypot(east, north))


@dataclass(frozen=True)
class Plan:
    """Segments that join end to start. The heading may jump at a joint, as it does along a polyline."""

    segments: tuple[PlanSegment, ...]

    def __post_init__(self) -> None:
        if not self.segments:
            raise GeometryError("the plan has no length; export the alignment with its horizontal geometry")
        table = self._table
        if not np.isfinite(table).all() or (table[:, 3] <= 0).any():
            raise GeometryError("a plan segment has a negative length or no finite size; export it again")
        gaps = np.linalg.norm(_positions(table, table[:, 3])[:-1] - table[1:, :2], axis=1)
        for joint in np.flatnonzero(gaps > ROUNDING_M):
            raise GeometryError(
                f"the plan jumps by {gaps[joint]:.3f} m between segments {joint + 1} and {joint + 2}; "
                "close the gap in the program that made it"
            )

    @classmethod
    def of(cls, segments: Iterable[PlanSegment]) -> Plan:
        """Chain segments, leaving out those with no length: repeated vertices and end markers."""
        return cls(tuple(segment for segment in segments if not abs(segment.length) <= NEGLIGIBLE_M))

    @cached_property
    def breaks(self) -> Floats:
        """The distance at the start of each segment, then at the end of the last."""
        return np.concatenate([[0.0], np.cumsum(self._table[:, 3])])

    def position(self, distances: Floats) -> Floats:
        """Points (n, 2) at distances (n,)."""
        return _positions(*self._locate(distances, before=False))

    def heading(self, distances: Floats, *, before: bool = False) -> Floats:
        """Headings at distances, with no jump of a full turn from one segment to the next."""
        return _headings(*self._locate(distances, before=before))

    @cached_property
    def _table(self) -> Floats:
        table = np.array(self.segments, dtype=np.float64)
        kinks = table[1:, 2] - _headings(table, table[:, 3])[:-1]
        table[1:, 2] -= math.tau * np.cumsum(np.round(kinks / math.tau))
        return table

    def _locate(self, distances: Floats, *, before: bool) -> tuple[Floats, Floats]:
        index = segment_index(self.breaks[:-1], distances, before=before)
        return self._table[index], distances - self.breaks[index]


def segment_index(starts: ArrayLike, distances: ArrayLike, *, before: bool = False) -> NDArray[np.intp]:
    """The segment that holds each distance: at a joint the next one, or with `before` the previous one."""
    index = np.searchsorted(starts, np.asarray(distances), side="left" if before else "right")
    return np.maximum(index - 1, 0)


def _headings(rows: Floats, along: Floats) -> Floats:
    _, _, heading, length, start_curvature, end_curvature = rows.T
    return heading + along * (start_curvature + (end_curvature - start_curvature) * along / (2 * length))


def _positions(rows: Floats, along: Floats) -> Floats:
    x, y, heading, _, start_curvature, end_curvature = rows.T
    turn = start_curvature * along
    chords = along * np.sinc(turn / math.tau) * np.exp(1j * (heading + turn / 2))
    spiral = start_curvature != end_curvature
    if spiral.any():
        # Fresnel integrals lose their digits where the two radii are nearly equal; quadrature does not.
        nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
        half = along[spiral] / 2
        chords[spiral] = half * (weights @ np.exp(1j * _headings(rows[spiral], np.outer(nodes + 1, half))))
    return np.column_stack([x + chords.real, y + chords.imag])
