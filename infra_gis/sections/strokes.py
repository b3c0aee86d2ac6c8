"""How one view draws the faces of its section, learnt from the ink all round the outline.

A face may be a line, a line with a stirrup inside it, or the end of a fill. Whichever it is, it is the same
nearly everywhere, so a place is a face as far as the ink across it looks like that.
"""

from __future__ import annotations

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.inference.ink import to_ink
from infra_gis.model.sheet import Array, Image
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.trace import Trace

Table = NDArray[np.float32]
"""A row for each stretch of edge, and a column for each step across it from the inside."""

STEP = 0.25
"""Between probes across an edge. Like the lengths below it is in units: close-up pixels times coarseness."""

PROBES = np.linspace(-0.5, 0.5, 5)
"""Where a stretch is probed, as shares of its length. The median ignores lines that cross."""

MARGIN = 75.0
"""How far past the trace the ink is kept."""

SHOWN = 10.0
COMMON = 38
"""How far to each side the typical profile runs, and its percentile: clutter only ever adds ink."""

LEVEL = 0.004
FAINTEST = 0.08
FLANK = 0.2
"""Changes in darkness: that is none in a step, the least that is an edge, and that as a share of the most."""

COVER = 3.2
"""How far outside the trace a face may lie, where the trace has followed a stirrup."""

HALF_PENS = (1.1, 1.5)
"""Half of a pen that cannot be measured: that of the view's other lines, within this range."""

MERGED = (1.6, 3.0)
MERGED_PIXELS = 2.15
HEAVIER = 1.5
"""Half the width from which a mark may be, and surely is, a line run together with a stirrup.
In between it is one if that is also so many pixels of the page, and so many times the other lines."""

TAIL = 0.65
"""An outer flank that is this much longer than the inner one holds a second, fainter line."""

WIDEST_LINE = 7.0
"""A longer run of ink goes along a line, or through a fill."""

BLACK = 0.88
DARK = 0.7
"""An even fill, and a pattern, this dark hide the line round them. A paler one would show it, so has none."""

INSIDE = 3.0
OUTSIDE = 1.5
"""How far past each side of the pen the ink is compared."""

SHAPE, LACKING, SURPLUS = 0.6, 0.3, 0.12
"""The parts of a miss: flanks that are absent, ink too little, and ink too much, which any neighbour adds."""


def _crossing(run: Array, level: float) -> float:
    """How far along a profile it first falls to a level."""
    after = max(1, int((run < level).argmax()))
    return float(STEP * (after - (level - run[after]) / max(run[after - 1] - run[after], 1e-9)))


class Strokes:
    """The ink around a trace, and the look of a face in it."""

    def __init__(self, image: Image, trace: Trace):
        self.zoom, self.unit = trace.zoom, trace.coarseness
        pixel = self.zoom / self.unit
        corners = np.reshape(trace.bounds, (2, 2)) + np.array([[-MARGIN], [MARGIN]]) / pixel
        (left, top), (right, bottom) = corners.astype(int).clip(0, np.subtract(image.shape[::-1], 1))
        self._ink, self._corner = to_ink(image[top : bottom + 1, left : right + 1]), np.array([left, top])
        other = self._other_lines(trace) * pixel / 2
        self._merged = np.clip(max(MERGED_PIXELS * pixel, HEAVIER * other), *MERGED)
        self._half_pen = float(np.clip(other, *HALF_PENS))
        if STEP / pixel > 0.4:  # so that a hairline on a fine scan does not slip between the probes
            self._ink = np.asarray(cv2.GaussianBlur(self._ink, (0, 0), STEP / pixel))
        self._look, self._inside = np.zeros(0, np.float32), 0
        self.is_lined = False
        """Whether another line runs round the faces, too far off to be taken for them."""

    def _other_lines(self, trace: Trace) -> float:
        """The pixels across the lines that are clear of the section, by some of the rows and columns."""
        hull = shapely.get_coordinates(trace.outline.convex_hull.buffer(SHOWN / 2 * self.unit, 1))
        dark = (self._ink > 0.5).view(np.uint8)
        cv2.fillConvexPoly(dark, (hull * (1, -1) / self.zoom - self._corner).astype(np.int32), 0)
        ends = [np.diff(np.pad(one[::3], ((0, 0), (1, 1))).view(np.int8)).ravel() for one in (dark, dark.T)]
        runs = np.concatenate([np.flatnonzero(one < 0) - np.flatnonzero(one > 0) for one in ends])
        runs = runs[runs * self.zoom < WIDEST_LINE * self.unit]
        return float(runs.mean()) if len(runs) else np.inf

    def profiles(self, at: Evidence, offsets: Array) -> Table:
        """The darkness across each stretch."""
        to_page = np.array([1, -1]) / self.zoom
        along = at.normals[:, ::-1] * (-1, 1) * at.weights[:, None]
        probes = ((at.points + PROBES[:, None, None] * along) * to_page - 0.5 - self._corner).astype(
            np.float32
        )
        x, y = (np.outer(way, offsets).astype(np.float32) for way in (at.normals * to_page * self.unit).T)
        a, b, c, d, e = (
            cv2.remap(self._ink, x + xy[:, :1], y + xy[:, 1:], cv2.INTER_LINEAR) for xy in probes
        )
        # The median of five, many times as fast as a sort.
        f, g = np.maximum(np.minimum(a, b), np.minimum(c, d)), np.minimum(np.maximum(a, b), np.maximum(c, d))
        return np.asarray(np.maximum(np.minimum(f, g), np.minimum(np.maximum(f, g), e)), np.float32)

    def _mark(self, inward: Array, outward: Array) -> tuple[float, float]:
        """How far outside its peak a mark's face lies, and half its pen, from its profile each way."""
        lowest, top = np.minimum.accumulate(inward), inward[0]
        risen = np.maximum.accumulate(inward - lowest) > FAINTEST / 2
        dip, drop = top - lowest[~risen].min(), top - outward[-1]
        (near, outer, far), (low, inner, high) = (
            [_crossing(run, top - share * fall) for share in (0.3, 0.5, 0.85)]
            for run, fall in ((outward, drop), (inward, dip))
        )
        if dip < FAINTEST / 2:  # a fill, or a faint line on the flank of a heavy stirrup
            half = HALF_PENS[0] * (0.5 if risen[: round(INSIDE / STEP)].any() else top > BLACK)
        elif dip > drop / 2 and far - near > high - low + TAIL:  # the same, with no step between them
            outer, half = far, TAIL
        elif (half := (outer + inner) / 2) > (self._merged if dip > drop / 2 else self._half_pen):
            half = self._half_pen * (top > DARK or dip > drop / 3)
        return outer - half, half

    def learn(self, at: Evidence, traced: float = 0.0) -> None:
        """Take the look from stretches that lie nearly on the faces, with the trace so far outside them.

        The face is half a pen inside the end of the outermost ink that most of them have.
        """
        offsets = np.arange(-SHOWN, SHOWN + STEP / 2, STEP)
        typical = np.percentile(self.profiles(at, offsets), COMMON, axis=0).astype(float)
        falls = np.flatnonzero(np.diff(np.r_[0, np.diff(typical) < -LEVEL, 0])).reshape(-1, 2)
        self.is_lined = False
        for peak, foot in falls[::-1]:
            if typical[peak] - typical[foot] < max(FAINTEST, FLANK * typical.max()):
                continue
            inward = np.r_[typical[peak::-1], typical[0]]  # A fill may fade from the first probe on.
            face, half_pen = self._mark(inward, typical[peak : foot + 1])
            if (face := face + offsets[peak]) < traced / self.unit + COVER:
                self._inside = round((half_pen + INSIDE) / STEP)
                steps = STEP * np.arange(-self._inside, round((half_pen + OUTSIDE) / STEP) + 1)
                self._look = np.interp(face + steps, offsets, typical).astype(np.float32)
                return
            self.is_lined = True

    def misses(self, at: Evidence, reach: float) -> Table:
        """How unlike a face each step within reach of each stretch is: from 0 to about 1, for bare paper."""
        steps, look = round(reach / STEP), self._look
        count = 2 * steps + 1
        if not len(look) or not len(at.points):
            return np.ones((len(at.points), count), np.float32)
        profiles = self.profiles(
            at, STEP * (np.arange(-steps, steps + len(look), 1.0) - self._inside)
        ).T.copy()
        slopes, wanted = np.diff(profiles, axis=0), np.diff(look)
        rises, falls = np.maximum(slopes, 0), np.maximum(-slopes, 0)
        flanks, lacking, surplus = np.zeros((3, count, len(at.points)), np.float32)
        for index in np.flatnonzero(np.abs(wanted) > LEVEL).tolist():
            flanks += np.minimum((rises if wanted[index] > 0 else falls)[index:][:count], abs(wanted[index]))
        for index in range(0, len(look), 2):
            gap = look[index] - profiles[index:][:count]
            lacking += np.square(np.maximum(gap, 0))
            surplus += np.square(np.minimum(gap, 0))
        lacking, surplus = np.minimum(np.sqrt([lacking, surplus] / np.square(look[::2]).sum()), 1)
        return np.asarray(
            SHAPE * (1 - flanks / np.abs(wanted).sum()) + LACKING * lacking + SURPLUS * surplus
        ).T

    def bare(self, at: Evidence) -> Array:
        """The share of a face's darkness that is absent on each stretch itself."""
        if not len(self._look):
            return np.ones(len(at.points))
        wanted = max(float(self._look[self._inside]), FAINTEST)
        return (1 - self.profiles(at, STEP * np.arange(-1.0, 2)).max(axis=1) / wanted).clip(0).astype(float)
