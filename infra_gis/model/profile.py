"""The profile of an alignment: constant grades, parabolas and circular arcs over distance along the plan."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from infra_gis.errors import GeometryError
from infra_gis.model.frame import Floats
from infra_gis.model.plan import NEGLIGIBLE_M, ROUNDING_M, segment_index


class ProfileSegment(NamedTuple):
    """A piece that goes from one grade to another. `start` and `length` are metres along the plan."""

    start: float
    length: float
    height: float
    start_grade: float
    end_grade: float
    circular: bool = False

    @property
    def kind(self) -> Literal["grade", "parabola", "circle"]:
        if abs(self.end_grade - self.start_grade) * self.length <= NEGLIGIBLE_M:
            return "grade"
        return "circle" if self.circular else "parabola"

    @property
    def radius(self) -> float | None:
        """A circle's radius, or a parabola's at its vertex: positive in a sag, None for a constant grade."""
        if self.kind == "grade":
            return None
        grades = self.start_grade, self.end_grade
        first, last = (math.sin(math.atan(grade)) if self.circular else grade for grade in grades)
        return self.length / (last - first)


class Pvi(NamedTuple):
    """A point of vertical intersection, with the circle or the parabola that rounds it.

    `length_in` and `length_out` are how far the parabola reaches to either side.
    """

    distance: float
    height: float
    length_in: float = 0.0
    length_out: float = 0.0
    radius: float = 0.0


@dataclass(frozen=True)
class Profile:
    """Segments that join end to start. The grade may jump at a joint."""

    segments: tuple[ProfileSegment, ...]

    def __post_init__(self) -> None:
        table = self._table
        if not self.segments or not np.isfinite(table).all() or (table[:, 1] <= 0).any():
            raise GeometryError("a profile segment has a negative length or no finite size; export it again")
        starts, lengths, heights = table.T[:3]
        ends = np.column_stack([starts + lengths, _evaluate(table, lengths)[0]])
        gaps = np.linalg.norm(ends[:-1] - np.column_stack([starts, heights])[1:], axis=1)
        for joint in np.flatnonzero(gaps > ROUNDING_M):
            raise GeometryError(
                f"the profile has a gap or overlap of {gaps[joint]:.3f} m at {starts[joint + 1]:.2f} m from "
                "the start; correct it in the program that made it"
            )

    @classmethod
    def through(cls, pvis: Sequence[Pvi]) -> Profile:
        """Join points of vertical intersection with grades, and round those that have a curve.

        >>> crest = Profile.through([Pvi(0, 0), Pvi(100, 4, 50, 50), Pvi(200, 0)])
        >>> crest.elevation(np.array([100.0])).tolist()
        [3.0]
        """
        if len(pvis) < 2:
            raise GeometryError("the profile has only one point; add a second PVI")
        if any(any(end[2:]) for end in (pvis[0], pvis[-1])):
            raise GeometryError("the profile ends in a curve with only one grade; add a PVI beyond it")
        for first, second in pairwise(pvis):
            if not second.distance > first.distance:
                raise GeometryError(
                    f"the profile steps or runs backwards at {second.distance:.2f} m from the start; "
                    "correct it in the program that made it"
                )
        grades = [(b.height - a.height) / (b.distance - a.distance) for a, b in pairwise(pvis)]
        segments: list[ProfileSegment] = []
        reached = pvis[0].distance
        for pvi, grade, next_grade in zip(pvis[1:], grades, [*grades[1:], None], strict=True):
            curve = [] if next_grade is None else _vertical_curve(pvi, grade, next_grade)
            run = (curve[0].start if curve else pvi.distance) - reached
            if run < -ROUNDING_M:
                raise GeometryError(
                    f"a vertical curve overlaps its neighbour by {-run:.3f} m near {reached:.2f} m from the "
                    "start; shorten it in the program that made it"
                )
            if run > NEGLIGIBLE_M:
                height = pvi.height - grade * (pvi.distance - reached)
                segments.append(ProfileSegment(reached, run, height, grade, grade))
            segments += curve
            reached = curve[-1].start + curve[-1].length if curve else pvi.distance
        return cls(tuple(segments))

    @cached_property
    def breaks(self) -> Floats:
        """The distance at the start of each segment, then at the end of the last."""
        return np.append(self._table[:, 0], self.segments[-1].start + self.segments[-1].length)

    def elevation(self, distances: Floats) -> Floats:
        """Heights at distances."""
        return _evaluate(*self._locate(distances, before=False))[0]

    def grade(self, distances: Floats, *, before: bool = False) -> Floats:
        """Rise over run at distances."""
        return _evaluate(*self._locate(distances, before=before))[1]

    def between(self, first: float, last: float) -> list[ProfileSegment]:
        """The segments, cut to a range of distances."""
        starts, ends = np.clip([self.breaks[:-1], self.breaks[1:]], first, last)
        heights, start_grades = _evaluate(self._table, starts - self.breaks[:-1])
        end_grades = _evaluate(self._table, ends - self.breaks[:-1])[1]
        rows = np.column_stack([starts, ends - starts, heights, start_grades, end_grades]).tolist()
        return [
            ProfileSegment._make([*row, segment.circular])
            for row, segment in zip(rows, self.segments, strict=True)
            if row[1] > NEGLIGIBLE_M
        ]

    @cached_property
    def _table(self) -> Floats:
        return np.array(self.segments, dtype=np.float64)

    def _locate(self, distances: Floats, *, before: bool) -> tuple[Floats, Floats]:
        index = segment_index(self.breaks[:-1], distances, before=before)
        return self._table[index], distances - self.breaks[index]


def _vertical_curve(pvi: Pvi, grade_in: float, grade_out: float) -> list[ProfileSegment]:
    back, ahead = pvi.length_in, pvi.length_out
    if pvi.radius:
        slope_in, slope_out = math.atan(grade_in), math.atan(grade_out)
        tangent = abs(pvi.radius * math.tan((slope_out - slope_in) / 2))
        back, ahead = tangent * math.cos(slope_in), tangent * math.cos(slope_out)
    if min(back, ahead) <= NEGLIGIBLE_M:
        return []
    start, height = pvi.distance - back, pvi.height - grade_in * back
    if pvi.radius or back == ahead:
        return [ProfileSegment(start, back + ahead, height, grade_in, grade_out, bool(pvi.radius))]
    # An unsymmetrical curve is two parabolas, which meet at the PVI with the grade of the long chord.
    common = (grade_in * back + grade_out * ahead) / (back + ahead)
    return [
        ProfileSegment(start, back, height, grade_in, common),
        ProfileSegment(pvi.distance, ahead, height + back * (grade_in + common) / 2, common, grade_out),
    ]


def _evaluate(rows: Floats, along: Floats) -> tuple[Floats, Floats]:
    """Heights and grades. What changes linearly is a parabola's grade and a circle's sine of slope."""
    _, length, height, first, last, circular = rows.T
    share = along / length
    grade = first + (last - first) * share
    slope_in, slope_out = np.arctan(first), np.arctan(last)
    slope = np.arcsin(np.clip(np.sin(slope_in) * (1 - share) + np.sin(slope_out) * share, -1, 1))
    chord_grade = np.where(circular, np.tan((slope_in + slope) / 2), (first + grade) / 2)
    return height + along * chord_grade, np.where(circular, np.tan(slope), grade)
