"""Lines of novel cells: new open cracks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from infra_gis.change.fields import Surface
from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.rigid import dot, tangents, unit
from infra_gis.geometry.voxels import Integers
from infra_gis.measure.lines import centre_lines, clusters, resample, smooth, stations
from infra_gis.model.frame import Floats

REACH, LINK, SHORTEST, ASIDE = 8.0, 6.0, 6.0, 12.0
"""Cell sizes: how far each way a cell looks for a line, the widest gap in a crack, the shortest crack, and
the width to each side that a crack is compared with."""

HEADINGS = 24
"""So that the ends of the nearest heading lie within half a cell of any line."""

IN_LINE, FEWEST = 2.2, 4.0
"""Novel cells that make a piece of a line where there are none around it, and a cluster worth tracing."""

PLAIN = 1.5
"""Times the noise by which a plain point is more than novel. A rough surface has few strays so strong."""

STRUCK, RAREST = 0.6, 0.02
"""The chance of a novel cell in each cell's length of a crack, and the least that is granted a sound line."""

CHOICE = 5.0
"""Cells from which a traced line can pick a novel one, for each cell's length."""

ODDS = 19.0
"""The log of the odds that make a crack: a scan holds some hundred million lines."""

FLANK = 3.5
"""Cell sizes to either side of a line at which there must be surface."""

GROOVE = 4.0
"""Times the old relief beside it that a novel point must be deep, or it is that groove from another side."""

MEAN_SCORE = 5.5
"""Standard errors by which the cells along a crack must be deeper or darker as a whole."""

RULED = (0.008, 0.8)
"""Metres, or log intensity, that a level or plumb crack must reach. The earlier scan lines may all have
missed a formwork line that is shallower and paler than this."""

MOSTLY = 0.7
"""Of a stretch that counts as level or plumb."""

FADED = 3.0
"""Times that a level or plumb end is fainter than the rest of a crack, if it is a formwork line."""

OLD_GROOVE = 0.4
"""Of a line: with this much more old relief on or just beside it than around, it follows an old groove."""

THINNING = 0.5
"""In the log of the ratio of the epochs' points, between the two sides of a line."""

DENSER = 5.0
"""Times that novel cells must lie thicker on a line than around it."""


@dataclass(frozen=True)
class Crack:
    cells: Integers
    lines: list[Floats]
    size: float
    score: float


def _in_line(xyz: Floats, normals: Floats, sizes: Floats, novelty: Floats) -> np.ndarray:
    """Which novel cells line up with others."""
    tree, angles = KDTree(xyz), np.arange(HEADINGS) * np.pi / HEADINGS
    lined = np.zeros(len(xyz), bool)
    for rows in np.array_split(np.arange(len(xyz)), len(xyz) // 4000 + 1):
        distance, near = k_nearest(tree, xyz[rows], 40)
        size = sizes[rows, None]
        weights = novelty[near] * np.minimum(sizes[near] / size, 1) * (distance < REACH * size)
        u, v = (dot(xyz[near] - xyz[rows, None], axis[:, None]) / size for axis in tangents(normals[rows]))
        aside = np.abs(v[:, None] * np.cos(angles)[:, None] - u[:, None] * np.sin(angles)[:, None])
        best = dot(np.clip(1.5 - aside, 0, 1), weights[:, None]).max(1)
        lined[rows] = best > IN_LINE + DENSER * (weights.sum(1) - best) * 4 / (np.pi * REACH - 4) / 2
    return lined


def _ruled(line: Floats, normals: Floats) -> np.ndarray:
    """Where it runs level or plumb, as both formwork lines and a scanner's own lines do."""
    rise = np.abs(unit(np.gradient(smooth(line, 3), axis=0))[:, 2])
    slope = float(np.median(np.hypot(normals[:, 0], normals[:, 1])))
    return (slope > 0.5) & ((rise < 0.12) | (rise > 0.99))


def _boldness(beyond: Floats) -> float:
    """How deep or dark some novel cells are, as a share of what a level or plumb crack must reach."""
    return float((np.percentile(beyond, 75, axis=0) / RULED[: beyond.shape[1]]).max()) if len(beyond) else 0.0


def _was_there(surface: Surface, on: Integers, beside: Integers) -> bool:
    """Whether the earlier scan shows the line too, at least a third as strongly."""
    cells, fields = surface.cells, []
    if surface.darkest is not None and surface.tone is not None:
        later = surface.darkest[:, 1][np.append(on, beside)] - surface.tone.medians[np.append(on, beside)]
        fields.append(-np.column_stack([surface.darkest[:, 0][np.append(on, beside)], later]))
    fields.append(cells.below[np.append(on, beside)])
    for values in fields:
        old, new = values[: len(on)].mean(0) - values[len(on) :].mean(0)
        if old > max(new / 3, 4 * values[len(on) :, 0].std() / np.sqrt(len(on))):
            return True
    return False


@dataclass(frozen=True)
class _Strip:
    """The cells about a line, each with its nearest point of the line and its cell sizes across from it."""

    cells: Integers
    foot: Integers
    across: Floats
    on: np.ndarray
    length: int

    def side(self, way: int, width: float) -> np.ndarray:
        return (way * self.across > 2) & (way * self.across < width)

    def total(self, values: np.ndarray, chosen: np.ndarray, sigma: float = 0) -> Floats:
        """Of the chosen cells, at each point of the line, evened out over ``sigma`` of them."""
        totals = np.bincount(self.foot[chosen], values[chosen], self.length).astype(float)
        return ndimage.gaussian_filter1d(totals, sigma) if sigma else totals

    def most(self, values: Floats, chosen: np.ndarray) -> Floats:
        """Of the chosen cells, at each point of the line, and at least zero."""
        most = np.zeros(self.length)
        np.maximum.at(most, self.foot[chosen], values[chosen])
        return most


def _strip(surface: Surface, line: Floats, size: float) -> _Strip:
    near = surface.along([line], ASIDE * size)
    distance, foot = KDTree(line).query(surface.cells.xyz[near])
    offsets, headings = surface.cells.xyz[near] - line[foot], unit(np.gradient(smooth(line, 3), axis=0))[foot]
    across = dot(offsets, np.cross(surface.cells.normals[near], headings)) / size
    on = distance < 1.2 * size
    kept = on | (np.abs(dot(offsets, headings)) < size + 0.1 * distance)
    return _Strip(near[kept], foot[kept], across[kept], on[kept], len(line))


def _at_edge(surface: Surface, near: Integers, line: Floats, size: float) -> np.ndarray:
    """The points of a line that have no surface to one side, where rays graze and mix."""
    cells, tree = surface.cells, KDTree(surface.cells.xyz[near])
    aside = unit(np.cross(cells.normals[near[tree.query(line)[1]]], np.gradient(smooth(line, 3), axis=0)))
    distance, nearest = tree.query(line + FLANK * size * np.array([aside, -aside]))
    return (distance > 1.5 * np.maximum(cells.sizes[near[nearest]], size)).any(0)


def _best_stretch(
    surface: Surface, novelty: Floats, beyond: Floats, line: Floats, size: float
) -> tuple[Floats, float]:
    """The stretch of a line that is likeliest a crack, and the log of its odds against the cells beside it.

    Where a line runs by an old groove or the edge of what was seen, it counts neither way.
    """
    line = resample(line, size)
    strip = _strip(surface, line, size)
    novel, shares = novelty[strip.cells], surface.cells.areas[strip.cells] / size**2
    cells = np.minimum(shares, 1)
    hits = np.minimum(strip.total(novel * np.sqrt(cells), strip.on), 1)
    rates = [
        strip.total(novel * np.sqrt(cells), side, 4) / (strip.total(shares, side, 4) + 1)
        for side in (strip.side(way, ASIDE) for way in (1, -1))
    ]
    chance = np.clip(CHOICE * np.maximum(*rates), RAREST, 0.9 * STRUCK)
    odds = hits * np.log(STRUCK / chance) + (1 - hits) * np.log((1 - STRUCK) / (1 - chance))
    depth = strip.most(beyond[strip.cells, 0], strip.on)
    groove = strip.most(surface.relief[strip.cells], np.abs(strip.across) < 2.5) > depth / GROOVE
    edge = _at_edge(surface, strip.cells, line, size)
    odds[edge | groove] = 0
    totals = np.append(0, np.cumsum(odds + 1e-3 * (hits - 0.3)))
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    start = int(totals[: end + 1].argmin())
    return line[start:end], float(totals[end] - totals[start])


def _off_formwork(surface: Surface, novelty: Floats, beyond: Floats, line: Floats, size: float) -> Floats:
    """A line without the ends by which it turns onto a faint level or plumb line."""
    strip = _strip(surface, line, size)
    struck = strip.on & (novelty[strip.cells] > 0)
    hits, foot, kept = strip.cells[struck], strip.foot[struck], np.ones(len(line), bool)
    if not len(hits):
        return line
    ruled = _ruled(line, surface.cells.normals[hits])
    for way in (1, -1):
        run = np.append(0, np.cumsum(ruled[::way] - MOSTLY)).argmax()
        end = (np.arange(len(line)) < run)[::way]
        own, rest = (_boldness(beyond[hits[part[foot]]]) for part in (end, ~end))
        if run > SHORTEST and own < min(1, rest / FADED) and (kept & ~end).sum() > SHORTEST:
            kept &= ~end
    return line[kept]


def _standing(surface: Surface, novelty: Floats, beyond: Floats, line: Floats, size: float) -> float:
    """Standard errors by which the means of the cells bear a line out; zero if it has another cause."""
    strip = _strip(surface, line, size)
    near, on, sides = strip.cells, strip.on, [strip.side(way, 5) for way in (1, -1)]
    hits = near[on & (novelty[near] > 0)]
    if not len(hits) or not all(side.any() for side in sides):
        return 0.0
    plain, close = surface.relief[near] == 0, np.abs(strip.across) < 3.5
    lanes = np.rint(strip.across[close]).astype(np.int64) + 3
    rough = np.bincount(lanes, ~plain[close]) / np.maximum(np.bincount(lanes), len(line) / 2)
    if rough.max() > OLD_GROOVE + np.mean(~plain):
        return 0.0
    # Grooves that it crosses were there, but are not the line.
    plain |= min(plain[on].mean(), plain[sides[0] | sides[1]].mean()) < 0.3
    if _was_there(surface, near[on & plain], near[(sides[0] | sides[1]) & plain]):
        return 0.0
    left, right = (np.divide(*surface.cells.counts[near[side]].sum(0)) for side in sides)
    if abs(np.log(left / right)) > THINNING:
        return 0.0  # The edge of a shadow, where another station's points begin.
    ruled = _ruled(line, surface.cells.normals[hits]).mean() > MOSTLY
    if ruled and _boldness(beyond[hits]) <= 1:
        return 0.0
    details, closeness = [], np.minimum(1.4 - np.abs(strip.across[on]), 1)
    for field in filter(None, (surface.shift, surface.tone)):
        detail = (field.medians - field.values)[near[on]] * np.sqrt(np.median(field.weights[near]))
        details.append(detail.clip(-4, 4) @ closeness / np.sqrt(on.sum() * 0.6))
    return float(max(*details, sum(details) / np.sqrt(2))) / (1.4 if ruled else 1)


def _trace(surface: Surface, novelty: Floats, beyond: Floats) -> list[Crack]:
    cells, seeds = surface.cells, np.flatnonzero(novelty > 0.1)
    if len(seeds):
        seeds = seeds[_in_line(cells.xyz[seeds], cells.normals[seeds], cells.sizes[seeds], novelty[seeds])]
    cracks = []
    for size in np.unique(cells.sizes[seeds]).tolist()[::-1]:
        fine, taken = np.flatnonzero(cells.sizes[seeds] <= size), np.zeros(len(seeds), bool)
        for group in clusters(cells.xyz[seeds[fine]], LINK * size):
            members = seeds[fine[group]]
            if novelty[members].sum() < FEWEST or (cells.sizes[members] == size).mean() < 0.15:
                continue
            scored = []
            for whole in centre_lines(cells.xyz[members], LINK * size, SHORTEST * size, 1.5 * size):
                if stations(whole)[-1] < SHORTEST * size:
                    continue
                line, odds = _best_stretch(surface, novelty, beyond, whole, size)
                if odds > ODDS and len(line) > SHORTEST:
                    line = _off_formwork(surface, novelty, beyond, line, size)
                    standing = _standing(surface, novelty, beyond, line, size)
                    scored.append((line, min(odds / ODDS, standing / MEAN_SCORE)))
            if lines := [line for line, score in scored if score > 1]:
                on = surface.along(lines, 1.5 * size)
                cracks.append(Crack(on[novelty[on] > 0], lines, size, max(score for _, score in scored)))
                taken[fine[group]] = True
        seeds = seeds[~taken]
    return cracks


def find_cracks(surface: Surface, strength: Floats, beyond: Floats) -> list[Crack]:
    """Faint, long cracks, and then plain, short ones amid strays."""
    cracks: list[Crack] = []
    for least in (0, PLAIN):
        novelty = np.clip(strength - least, 0, 1) / (1 + surface.relief / (1 + least) / surface.roughness)
        for crack in cracks:
            novelty[surface.along(crack.lines, 3 * crack.size)] = 0
        cracks += _trace(surface, novelty, beyond)
    return cracks
