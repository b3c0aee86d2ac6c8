"""The distresses of two surveys, grouped into those that are the same, though the surveys lie a little apart.

Most of a survey's position error is one shift that changes slowly along it. That shift is found place by
place, as the one on which most points of the distresses agree. Shapes are then compared closely.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from infra_gis.condition.quantities import in_plan
from infra_gis.model.frame import Floats
from infra_gis.model.survey import KINDS, Distress

REACH_M = (0.04, 0.3)
"""What is left of the error once the shift is removed: a tenth of it, within these limits."""

CELL_M = 10.0
"""The shift is taken as one within a cell this large, and is found from that cell and its neighbours."""

LINKED, FITTING = 0.5, 0.7
"""Shares of a shape that lie on another: enough to belong with it, and enough to be all found in it."""

RUN = 12
"""In reaches. Two cracks that share this length belong together, however long they are."""

WITNESSES = 3
"""Distresses that must agree on a shift, unless they are all that there are and no fewer than two."""

ALONGSIDE = np.cos(np.radians(35))
"""Two cracks that meet at a wider angle cross, and are not one."""

_KIND_APART = 1e4
"""A third coordinate, far beyond any tolerance, that keeps the kinds apart in one search."""


@dataclass(frozen=True)
class Group:
    """Distresses that are one, by their places in each survey. A crack may have split or merged.

    ``found`` is the share of the earlier ones that lies on the later, and ``kept`` the reverse.
    """

    earlier: Sequence[int]
    later: Sequence[int]
    found: float
    kept: float


@dataclass(frozen=True)
class Pairing:
    """The groups, and both surveys' shapes in plan, each also as it lies in the other survey.

    ``sure`` says for each distress whether enough others around it agree on the shift.
    """

    groups: Sequence[Group]
    reach: float
    shapes: tuple[np.ndarray, np.ndarray]
    moved: tuple[np.ndarray, np.ndarray]
    sure: tuple[np.ndarray, np.ndarray]


class _Cloud:
    """Points along the distresses, about ``step`` apart, with the kind as their third coordinate."""

    def __init__(self, distresses: Sequence[Distress], step: float) -> None:
        shapes = shapely.force_2d(np.array([one.geometry for one in distresses], dtype=object))
        kinds = np.array([[*KINDS, one.kind].index(one.kind) for one in distresses], dtype=int)
        lines = np.where(shapely.get_dimensions(shapes) == 2, shapely.boundary(shapes), shapes)
        parts, owners = shapely.get_parts(shapely.segmentize(lines, step), return_index=True)
        xy, part = shapely.get_coordinates(parts, return_index=True)
        along = np.append(0, np.hypot(*np.diff(xy, axis=0).T).clip(max=2 * step).cumsum())[: len(xy)]
        kept = np.diff(np.c_[part, along // step], axis=0, prepend=-1).any(1)
        self.owner = owners[part][kept]
        self.points = np.c_[xy[kept], kinds[self.owner] * _KIND_APART]
        self.headings = _headings(self.points[:, :2], part[kept])
        self.tips = shapely.boundary(np.where(shapely.get_dimensions(shapes) == 1, shapes, None))
        self.counts = np.bincount(self.owner, minlength=len(shapes))
        self.weights = 1 / np.sqrt(self.counts[self.owner])
        self.tree = KDTree(self.points)
        self.shapes = np.array([_plan(shape) for shape in shapes], dtype=object)
        self.kinds, self.middles = kinds, shapely.bounds(shapes).reshape(-1, 2, 2).mean(1)

    def touching(self, reach: float) -> list[list[int]]:
        """For each distress, the others of its kind that have a tip at one of its own."""
        found: list[list[int]] = [[] for _ in self.tips]
        for one, other in shapely.STRtree(self.tips).query(self.tips, "dwithin", reach).T.tolist():
            found[one] += [other] * bool(one != other and self.kinds[one] == self.kinds[other])
        return found


def _headings(xy: Floats, part: np.ndarray) -> Floats:
    """Unit vectors along each part, over five points. A lone point has none."""
    at = np.arange(len(xy))
    first, last = np.searchsorted(part, part), np.searchsorted(part, part, "right") - 1
    steps = xy[np.minimum(at + 2, last)] - xy[np.maximum(at - 2, first)]
    with np.errstate(invalid="ignore"):
        return steps / np.hypot(*steps.T)[:, None]


def _plan(shape: shapely.Geometry) -> shapely.Geometry:
    return shape if shape.is_valid else in_plan(shape)


def pair(earlier: Sequence[Distress], later: Sequence[Distress], tolerance: float) -> Pairing:
    """Both in one frame, and none with an empty shape. Positions may differ by ``tolerance`` metres."""
    reach = float(np.clip(tolerance / 10, *REACH_M))
    old, new = _Cloud(earlier, reach / 2), _Cloud(later, reach / 2)
    size = max(CELL_M, tolerance / 2)
    shifts = _shifts(old, new, tolerance, reach, size)
    forward = -_nearest(old.middles, new.middles, shifts)
    moved = _translated(old.shapes, forward), _translated(new.shapes, shifts)
    groups = _groups(old, new, moved[1], shifts, reach)
    fitting = [
        one for one in groups if one.earlier and one.later and min(one.found, LINKED + one.kept) >= FITTING
    ]
    agreed = new.middles[[one.later[0] for one in fitting]]
    every = old.middles + forward, new.middles
    sure = []
    for middles in every:
        witnesses, *counts = (
            KDTree(others).query_ball_point(middles, 1.5 * size, p=np.inf, return_length=True)
            for others in (agreed, *every)
        )
        least = np.minimum(*counts)
        sure.append((witnesses >= least.clip(2, WITNESSES)) & (3 * witnesses >= least))
    return Pairing(groups, reach, (old.shapes, new.shapes), moved, (sure[0], sure[1]))


def _nearest(points: Floats, others: Floats, values: Floats) -> Floats:
    return values[KDTree(others + values).query(points)[1]] if len(others) else np.zeros_like(points)


def _translated(shapes: np.ndarray, shifts: Floats) -> np.ndarray:
    xy, owner = shapely.get_coordinates(shapes, return_index=True)
    return shapely.set_coordinates(shapes.copy(), xy + shifts[owner])


def _shifts(old: _Cloud, new: _Cloud, tolerance: float, reach: float, size: float) -> Floats:
    """For each later distress, what takes it onto the earlier survey."""
    cells = defaultdict(list)
    for index, cell in enumerate((new.middles // size).astype(int).tolist()):
        cells[tuple(cell)].append(index)
    of_distress = np.split(np.arange(len(new.owner)), new.counts.cumsum())
    rows = {
        cell: np.concatenate([of_distress[index] for index in members]) for cell, members in cells.items()
    }
    half = int(np.ceil(tolerance / reach))
    side, coarse = 2 * half + 1, KDTree(old.points[::2])
    votes = {}
    for cell, own in rows.items():
        own = own[::2]
        near = KDTree(new.points[own]).sparse_distance_matrix(coarse, tolerance, output_type="ndarray")
        bins = (
            np.rint((coarse.data[near["j"]] - new.points[own[near["i"]]])[:, :2] / reach).astype(int) + half
        )
        weights = np.sqrt(new.weights[own[near["i"]]] * old.weights[::2][near["j"]])
        votes[cell] = np.bincount(bins @ (side, 1), weights, side**2).astype(np.float32)
    steps = np.hypot(*np.mgrid[-half : half + 1, -half : half + 1])
    shifts = np.zeros_like(new.middles)
    for (x, y), members in cells.items():
        around = [cell for cell in product((x - 1, x, x + 1), (y - 1, y, y + 1)) if cell in cells]
        tally = ndimage.gaussian_filter(
            np.sum([votes[cell] for cell in around], axis=0).reshape(side, side), 0.6
        )
        if tally.any():
            # Along a straight crack every shift fits, and the smallest is the likeliest.
            best = np.unravel_index((tally * (1 - 0.1 * steps / half)).argmax(), tally.shape)
            voters = np.concatenate([rows[cell][::2] for cell in around])
            shifts[members] = _refined(old, new, voters, (np.array(best) - half) * reach, reach)
    return shifts


def _refined(old: _Cloud, new: _Cloud, rows: np.ndarray, shift: Floats, reach: float) -> Floats:
    for _ in range(3):
        points = new.points[rows] + (*shift, 0)
        distances, nearest = old.tree.query(points, distance_upper_bound=1.5 * reach)
        if (close := np.isfinite(distances)).any():
            gaps = (old.points[nearest[close]] - points[close])[:, :2]
            shift = shift + np.average(gaps, axis=0, weights=new.weights[rows][close])
    return shift


def _groups(old: _Cloud, new: _Cloud, moved: np.ndarray, shifts: Floats, reach: float) -> list[Group]:
    counts = len(old.shapes), len(new.shapes)
    points = new.points + np.c_[shifts, np.zeros(counts[1])][new.owner]
    found = _shares(old.points, old, KDTree(points), new, reach)
    kept = {(i, j): share for (j, i), share in _shares(points, new, old.tree, old, reach).items()}
    areas = shapely.area(old.shapes), shapely.area(moved)
    for j, i in shapely.STRtree(old.shapes).query(moved, "dwithin", reach).T.tolist():
        if old.kinds[i] == new.kinds[j] and areas[0][i] and areas[1][j]:
            found[i, j] = old.shapes[i].intersection(moved[j].buffer(reach, quad_segs=2)).area / areas[0][i]
            kept[i, j] = moved[j].intersection(old.shapes[i].buffer(reach, quad_segs=2)).area / areas[1][j]
    links = []
    for i, j in sorted(found.keys() & kept.keys()):
        # Each of two cracks must be the other's nearest, or one that runs beside them would join in.
        shared = min(found[i, j] * old.counts[i], kept[i, j] * new.counts[j])
        enough = min(LINKED * min(old.counts[i], new.counts[j]), 2 * RUN)
        if max(found[i, j], kept[i, j]) >= LINKED if areas[0][i] else shared >= enough:
            links.append((i, j))
    touching, strong = (old.touching(reach), new.touching(reach)), set(links)
    # A crack that is cut in another place hands a stretch from one of its pieces to the next.
    links += [
        (i, j)
        for i, j in sorted((found.keys() & kept.keys()) - strong)
        if any((a, j) in strong for a in touching[0][i]) or any((i, b) in strong for b in touching[1][j])
    ]
    first, second = np.reshape(links, (-1, 2)).astype(int).T
    edges = np.c_[
        [first, second + counts[0]], _tails(touching[0], first), _tails(touching[1], second) + counts[0]
    ]
    graph = sparse.coo_array((np.ones(edges.shape[1]), edges), shape=(sum(counts),) * 2)
    total, labels = connected_components(graph, directed=False)
    members: list[tuple[list[int], list[int]]] = [([], []) for _ in range(total)]
    for index, label in enumerate(labels.tolist()):
        members[label][index >= counts[0]].append(index - counts[0] * (index >= counts[0]))
    shares = np.zeros(counts[0]), np.zeros(counts[1])
    for i, j in links:
        shares[0][i] += found[i, j]
        shares[1][j] += kept[i, j]

    def mean(share: Floats, cloud: _Cloud, own: list[int]) -> float:
        return float(share[own].clip(max=1) @ cloud.counts[own] / max(cloud.counts[own].sum(), 1))

    return [Group(a, b, mean(shares[0], old, a), mean(shares[1], new, b)) for a, b in members]


def _tails(touching: Sequence[Sequence[int]], linked: np.ndarray) -> np.ndarray:
    """Pairs, (2, n), of a crack that fits nothing and the one linked crack whose tip it continues."""
    known = set(linked.tolist())
    ends = {index: known.intersection(others) for index, others in enumerate(touching) if index not in known}
    return np.array([(index, *own) for index, own in ends.items() if len(own) == 1], int).reshape(-1, 2).T


def _shares(
    points: Floats, own: _Cloud, tree: KDTree, other: _Cloud, reach: float
) -> dict[tuple[int, int], float]:
    """By one distress and another: the share of the first's points to which the second is the nearest."""
    distances, nearest = tree.query(points, distance_upper_bound=reach)
    close = np.isfinite(distances)
    close[close] = ~(np.abs((own.headings[close] * other.headings[nearest[close]]).sum(1)) < ALONGSIDE)
    pairs = Counter(zip(own.owner[close].tolist(), other.owner[nearest[close]].tolist(), strict=True))
    return {key: count / own.counts[key[0]] for key, count in pairs.items()}
