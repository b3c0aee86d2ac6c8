"""Cracks as short segments that each know their size, and those segments joined into strokes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree

from infra_gis.model.frame import Floats
from infra_gis.model.survey import Distress

Indices = NDArray[np.intp]

STEP = 0.05
"""Metres: the longest segment."""

LINK, BRIDGE = 0.04, 0.15
"""Metres between two ends that meet, and between two that are one crack if they point at each other."""

AIM = 4
"""Steps back from its end over which the direction of a branch is taken."""

STRAIGHT = 0.5
"""The cosine of the sharpest turn that a stroke takes at a fork or across a gap."""


@dataclass(frozen=True)
class Segments:
    """
    Attributes
    ----------
    ends
        (n, 2, 3) with NaN for an unknown height.
    length
        Metres as the crack was measured, which may be more than its simplified line.
    owner, branch
        The index of its crack, and of its line among all lines.
    """

    ends: Floats
    length: Floats
    owner: Indices
    branch: Indices

    @classmethod
    def of(cls, cracks: Sequence[Distress]) -> Segments:
        shapes = np.array([crack.geometry for crack in cracks], object)
        lines, owners = shapely.get_parts(shapes, return_index=True)
        points, branch = shapely.get_coordinates(lines, include_z=True, return_index=True)
        starts = np.flatnonzero(np.diff(branch) == 0)
        steps = np.hypot(*(points[starts + 1] - points[starts])[:, :2].T)
        counts = np.ceil(steps / STEP).astype(int)
        at, parts = np.repeat(starts, counts), np.repeat(counts, counts)
        shares = (
            (np.arange(len(at)) - np.repeat(counts.cumsum() - counts, counts))[:, None] + (0, 1)
        ) / parts[:, None]
        ends = points[at, None] + shares[..., None] * (points[at + 1] - points[at])[:, None]
        drawn = shapely.length(shapes).astype(float)
        measured = np.array([crack.length_m or crack.geometry.length for crack in cracks], float)
        owner = owners[branch[at]]
        return cls(ends, np.repeat(steps, counts) / parts * measured[owner] / drawn[owner], owner, branch[at])

    def __len__(self) -> int:
        return len(self.length)

    def __getitem__(self, chosen: NDArray[np.bool_] | Indices) -> Segments:
        return Segments(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def middles(self) -> Floats:
        return self.ends[..., :2].mean(1)

    def within(self, shape: shapely.Geometry) -> NDArray[np.bool_]:
        shapely.prepare(shape)
        return shapely.contains_xy(shape, *self.middles.T)

    def mean(self, values: Floats) -> float | None:
        """By length, of a value that each crack has or that is NaN."""
        known = np.isfinite(values[self.owner])
        return (
            float(np.average(values[self.owner][known], weights=self.length[known])) if known.any() else None
        )

    def runs(self) -> list[Indices]:
        """The segments that follow one another without a gap."""
        gaps = np.hypot(*(self.ends[1:, 0, :2] - self.ends[:-1, 1, :2]).T) > 1e-6
        cuts = np.flatnonzero(gaps | (np.diff(self.branch) != 0)) + 1
        return np.split(np.arange(len(self)), cuts) if len(self) else []

    def lines(self) -> list[shapely.LineString]:
        axes = 3 if np.isfinite(self.ends).all() else 2
        paths = (np.vstack([self.ends[run, 0], self.ends[run[-1], 1]]) for run in self.runs())
        return [shapely.LineString(path[:, :axes]) for path in paths]


def strokes(segments: Segments) -> list[Segments]:
    """Each crack from end to end, straight on through its forks and across short gaps."""
    if not (runs := segments.runs()):
        return []
    tips, aims = np.empty((2, 2 * len(runs), 2))
    for index, run in enumerate(runs):
        back = min(int(np.searchsorted(segments.length[run].cumsum(), AIM * STEP)), len(run) - 1)
        for end, (outer, inner) in enumerate([(run[0], run[back]), (run[-1], run[-1 - back])]):
            tips[2 * index + end] = segments.ends[outer, end, :2]
            aims[2 * index + end] = segments.ends[outer, end, :2] - segments.ends[inner, 1 - end, :2]
    partner = _partners(tips, aims / np.maximum(np.hypot(*aims.T), 1e-9)[:, None])
    done, found = np.zeros(len(runs), bool), []
    for tip in np.argsort(partner >= 0, kind="stable"):  # free ends first, and then the rings
        order, flipped = [], []
        while tip >= 0 and not done[tip // 2]:
            done[tip // 2] = True
            order.append(runs[tip // 2][:: -1 if tip % 2 else 1])
            flipped.append(np.full(len(order[-1]), tip % 2, bool))
            tip = partner[tip ^ 1]
        if order:
            stroke, flip = segments[np.concatenate(order)], np.concatenate(flipped)
            stroke.ends[flip] = stroke.ends[flip, ::-1]
            found.append(stroke)
    return found


def _partners(tips: Floats, aims: Floats) -> Indices:
    """For each end the one that continues it, or -1. The straightest pairs choose first."""
    first, second = KDTree(tips).query_pairs(BRIDGE, output_type="ndarray").T
    gap = tips[second] - tips[first]
    apart, onward = np.hypot(*gap.T), -(aims[first] * aims[second]).sum(1)
    facing = (gap * (aims[first] - aims[second])).sum(1) / np.maximum(2 * apart, 1e-9)
    meeting = np.bincount(np.r_[first[apart <= LINK], second[apart <= LINK]], minlength=len(tips))
    corner = (apart <= LINK) & (meeting[first] == 1) & (meeting[second] == 1)
    allowed = corner | ((onward > STRAIGHT) & ((apart <= LINK) | (facing > STRAIGHT)))
    partner = np.full(len(tips), -1)
    for pair in np.argsort(apart / LINK - onward):
        one, other = first[pair], second[pair]
        if allowed[pair] and one // 2 != other // 2 and partner[one] == partner[other] == -1:
            partner[one], partner[other] = other, one
    return partner
